#pragma once

#include <span>

#include "collectors/reading/agent_client.h"

namespace ibfabric {

// What follows from a port's registers having moved, whoever read them: events to log, discarded
// readings to count, and links to look at again.
void draw_consequences(const Target& target, std::span<const RegisterChange> changes,
                       UnixMillis after, UnixMillis before, FabricState& state, LinkChecker& links);

// Whether the link went down, or its node restarted, between two readings of `bank`.
bool shows_reset(Bank bank, std::span<const RegisterChange> changes);

}  // namespace ibfabric
