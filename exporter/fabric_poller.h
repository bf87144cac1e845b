#pragma once

#include "collectors/links/link_health.h"
#include "collectors/monitor/fabric_monitor.h"
#include "exporter/settings/settings.h"
#include "fabric/discovery/child_discoverer.h"
#include "fabric/mad/umad_transport.h"

namespace ibfabric {

// A FabricMonitor on the real fabric, with the collectors and the source that the settings choose.
class FabricPoller {
 public:
  explicit FabricPoller(const Settings& settings);

  FabricMonitor& monitor() { return monitor_; }
  // The monitor's, with the report on link health added.
  std::optional<SweepResult> run_until(Instant limit);
  SweepResult read_once();
  void reconfigure(const Settings& settings);

 private:
  void add_link_health(SweepResult& result);
  void log_port_choice();

  UmadTransport transport_;
  ChildDiscoverer discoverer_;
  FabricMonitor monitor_;
  LinkHealth link_health_;
  bool exports_links_;
  std::shared_ptr<const ExpectedTopology> expected_topology_;
  bool is_device_named_;
  std::string passed_over_;
};

}  // namespace ibfabric
