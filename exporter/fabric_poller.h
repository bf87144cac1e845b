#pragma once

#include "collectors/monitor/fabric_monitor.h"
#include "exporter/settings/settings.h"
#include "fabric/discovery/child_discoverer.h"
#include "fabric/mad/umad_transport.h"

namespace ibfabric {

// A FabricMonitor on the real fabric, with the source that the settings choose.
class FabricPoller {
 public:
  explicit FabricPoller(const Settings& settings);

  FabricMonitor& monitor() { return monitor_; }
  std::optional<SweepResult> run_until(Instant limit);
  SweepResult read_once(ServedValues values = ServedValues::kRegisters);
  void reconfigure(const Settings& settings);

 private:
  void log_port_choice();
  void log_plan_problems(const FabricSnapshot& snapshot);

  UmadTransport transport_;
  std::unique_ptr<Transport> capture_;  // Null without --mad.capture.
  ChildDiscoverer discoverer_;
  FabricMonitor monitor_;
  AccessOptions access_;
  std::string passed_over_;  // As last logged, like the next.
  Words plan_problems_;
};

}  // namespace ibfabric
