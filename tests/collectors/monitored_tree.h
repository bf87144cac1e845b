#pragma once

#include <gtest/gtest.h>

#include "tests/model/agents.h"
#include "tests/model/counter_ids.h"
#include "tests/model/model_exporter.h"

namespace ibfabric::model {

using namespace std::chrono_literals;

// An exporter on the first of four hosts, under two leaves and two spines. Switches have 64-bit
// error counters and adapters do not. Nothing runs until the test says so.
class MonitoredTree : public testing::Test {
 protected:
  std::optional<double> value(std::string_view name, PortKey port, LabelValues labels = {}) const {
    labels.merge(labels_of(port));
    return exporter.samples().value(name, labels);
  }

  std::optional<double> is_up(PortKey port) const { return value("infiniband_port_up", port); }

  std::optional<double> node_is_up(Guid guid) const {
    return exporter.samples().value("infiniband_node_up", {{"guid", format_guid(guid)}});
  }

  PortKey peer_of(PortKey port) const {
    const PortRow* row = exporter.snapshot().find(port);
    return row == nullptr ? PortKey{} : row->port->peer;
  }

  std::uint64_t discarded(Discard reason) const {
    return exporter.stats().discarded_readings[static_cast<std::size_t>(reason)];
  }

  std::uint64_t clears_by(Clearer clearer) const {
    return exporter.stats().clears[static_cast<std::size_t>(clearer)];
  }

  // Adds events, and returns the total after the next sweep.
  std::optional<std::uint64_t> total_after(PortKey port, CounterId counter, std::uint64_t events) {
    fabric.add(port, counter, events);
    exporter.sweep();
    return exporter.total(port, counter);
  }

  // How often the port was asked, since `keeps_requests` was set.
  std::size_t requests_for(PerformanceAttribute attribute, PortKey port) const {
    return exporter.wire.load.count(
        [&](const Request& request) { return request.is(attribute) && request.target == port; });
  }

  const std::vector<Request>& sets() const { return exporter.wire.load.sets; }

  FabricModel fabric;
  Tree tree{fabric, {.spines = 2}};
  ModelExporter exporter{fabric, tree.hosts[0]};
  // The two ends of a far host's cable, and the leaf's end of one between switches.
  const PortKey host = tree.hosts[2];
  const PortKey host_uplink{tree.leaves[1], 1};
  const PortKey leaf_uplink{tree.leaves[1], 3};
  const PortKey free_port{tree.leaves[1], 5};
};

}  // namespace ibfabric::model
