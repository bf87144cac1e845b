#pragma once

#include <vector>

#include "collectors/fabric_snapshot.h"
#include "collectors/health/evidence.h"

namespace ibfabric {

// The faults that one snapshot shows by itself, with no history.
std::vector<Condition> find_conditions(const FabricSnapshot& snapshot);

}  // namespace ibfabric
