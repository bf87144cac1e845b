#pragma once

#include "collectors/nvidia/specs.h"
#include "tests/collectors/judged_fabric.h"
#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {

inline constexpr std::array kNvidiaCollectors = {&kFirmwareCollector, &kChassisCollector,
                                                 &kCablesCollector, &kPhyCollector};

// The tree as Quantum-2 and ConnectX-7, with all four collectors on.
class NvidiaTree : public MonitoredTree {
 protected:
  NvidiaTree() {
    fabric.make_nvidia();
    for (const CollectorId id : kNvidiaCollectors) exporter.options.collectors.set(id);
  }

  std::optional<double> of_node(std::string_view name, Guid guid, LabelValues labels = {}) const {
    labels["guid"] = format_guid(guid);
    return exporter.samples().value(name, labels);
  }

  std::vector<FabricEvent> events_of(EventKind kind) const {
    std::vector<FabricEvent> found;
    std::ranges::copy_if(exporter.events, std::back_inserter(found),
                         [&](const FabricEvent& event) { return event.kind == kind; });
    return found;
  }

  Faults faults() const { return faults_in(exporter.snapshot()); }
  double now() const { return fabric.device_time(); }
  nvidia_device::Port& far_port() { return fabric.device_port(host_uplink); }
};

}  // namespace ibfabric::model
