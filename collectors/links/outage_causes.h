#pragma once

#include <map>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// For each unreachable node that a switch accounts for, that switch. An unreachable switch next to
// the reachable part of the fabric is its own cause, and that of all that lies behind it.
std::map<Guid, Guid> find_outage_causes(const FabricSnapshot& snapshot);
// The switch that accounts for a link to or between unreachable switches.
std::optional<Guid> outage_cause(const std::map<Guid, Guid>& causes, const PortRow& row);

}  // namespace ibfabric
