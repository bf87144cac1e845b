#pragma once

#include "collectors/registry.h"

namespace ibfabric {

// Asks the subnet managers for their state, and counts failovers.
extern const CollectorSpec kSubnetManagerCollector;

}  // namespace ibfabric
