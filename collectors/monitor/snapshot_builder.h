#pragma once

#include <memory>

#include "collectors/reading/fabric_state.h"

namespace ibfabric {

// Copies what a scrape needs out of the monitor's mutable state.
std::shared_ptr<const FabricSnapshot> build_snapshot(FabricState& state, Instant now,
                                                     UnixMillis wall_now);

}  // namespace ibfabric
