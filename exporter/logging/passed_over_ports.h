#pragma once

#include "exporter/log.h"
#include "fabric/mad/local_port.h"

namespace ibfabric {

// Names the Active local ports that are not used, if any. It warns unless the user chose a device.
inline void log_passed_over_ports(const PortChoice& choice, const AccessOptions& access) {
  if (choice.passed_over.empty()) return;
  write_log(access.device.empty() ? LogLevel::kWarn : LogLevel::kInfo,
            "other Active ports may lead to other subnets; --fabric.device and --fabric.port "
            "choose the one to watch",
            {{"device", choice.performance.device},
             {"port", static_cast<std::uint64_t>(choice.performance.number)},
             {"passed_over", choice.passed_over}});
}

}  // namespace ibfabric
