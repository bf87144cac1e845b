#pragma once

#include <prometheus/metric_family.h>

#include <optional>
#include <span>
#include <vector>

#include "collectors/fabric_snapshot.h"
#include "collectors/metric.h"
#include "exporter/state/state_store.h"

namespace ibfabric {

struct DaemonHealth {
  Duration sweep_interval{};
  bool paused = false;
  bool last_reload_successful = true;
  std::uint64_t suppressed_events = 0;
  std::vector<StateStatus> stores;
};

struct ExporterHealth {
  const MonitorStats* fabric = nullptr;  // Null in host mode.
  std::optional<CollectorStatus> sysfs;
  // Absent for `once`, whose process_* series would collide with node_exporter's.
  std::optional<DaemonHealth> daemon;
};

// The ibfabric_exporter_* and process_* families. They belong to no collector, and every scrape
// has them.
std::span<const MetricSpec> own_metrics();
std::vector<prometheus::MetricFamily> collect_own_metrics(const ExporterHealth& health);

}  // namespace ibfabric
