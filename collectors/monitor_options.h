#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "collectors/collector_id.h"
#include "fabric/mad/pipeline.h"

namespace ibfabric {

enum class ClearMode : std::uint8_t { kAuto, kAlways, kNever };

using NodeNames = std::map<Guid, std::string>;

// The time from the start of one round to the start of the next.
struct CollectorIntervals {
  Duration details = std::chrono::seconds(15);
  Duration fec = std::chrono::minutes(1);
  Duration lanes = std::chrono::minutes(1);
  Duration sl2vl = std::chrono::hours(1);
  Duration subnet_manager = std::chrono::seconds(15);
};

// All of it can change while the monitor runs.
struct MonitorOptions {
  Duration sweep_interval = std::chrono::seconds(15);
  Duration discovery_interval = std::chrono::minutes(5);
  CollectorSet collectors = CollectorSet::defaults();
  CollectorIntervals intervals;
  PipelineOptions pipeline;
  ClearMode clear = ClearMode::kAuto;
  Duration clear_grace = std::chrono::seconds(200);
  int extra_mads_per_second = 2000;  // For reads and clears between sweeps.
  int sl2vl_smps_per_second = 200;
  Duration retention = std::chrono::hours(7 * 24);
  NodeNames node_names;
  std::uint64_t jitter_seed = 0;  // Replicas must differ in it.
};

}  // namespace ibfabric
