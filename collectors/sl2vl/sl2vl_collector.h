#pragma once

#include "collectors/registry.h"

namespace ibfabric {

// Keeps a copy of every SL2VL table, within the budget of MonitorOptions::sl2vl_smps_per_second.
extern const CollectorSpec kSl2vlCollector;

}  // namespace ibfabric
