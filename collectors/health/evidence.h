#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/health/fault.h"
#include "fabric/subnet/fabric_event.h"

namespace ibfabric {

// A fault that holds now, as seen at one end of a link.
struct Condition {
  PortKey port;
  Fault fault = Fault::kDown;
  std::string detail;  // A few words, such as "1x instead of 4x".
};

// What collectors add to the sweep's own findings, for the verdicts.
struct Evidence {
  std::vector<Condition> conditions;
  std::vector<FabricEvent> events;  // Since the last sweep.
  std::shared_ptr<const std::map<PortKey, std::string>> cable_serial_numbers;
};

}  // namespace ibfabric
