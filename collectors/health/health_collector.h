#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collectors/health/link_history.h"
#include "collectors/registry.h"

namespace ibfabric {

// Exports the verdicts, which are made whether it is on or not.
extern const CollectorSpec kHealthCollector;

// One of this host's own ports that has faults.
struct HostPortVerdict {
  std::string device;
  std::string port;
  Guid guid = 0;
  LinkHistory history;
};

std::shared_ptr<const Report> make_host_health_report(std::vector<HostPortVerdict> ports);

}  // namespace ibfabric
