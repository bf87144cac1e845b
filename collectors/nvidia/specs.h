#pragma once

#include "collectors/registry.h"

namespace ibfabric {

extern const CollectorSpec kFirmwareCollector, kChassisCollector, kCablesCollector, kPhyCollector;

}  // namespace ibfabric
