#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "collectors/registry.h"
#include "fabric/subnet/subnet_options.h"

namespace ibfabric {

struct ExpectedTopology;

enum class ClearMode : std::uint8_t { kAuto, kAlways, kNever };

// All of it can change while the monitor runs.
struct MonitorOptions : SubnetOptions {
  MonitorOptions() {
    for (const CollectorId id : all_collectors()) {
      if (id->interval != Duration()) intervals[id] = id->interval;
    }
  }

  // The time from the start of one of the collector's rounds to the start of the next.
  Duration interval_of(CollectorId id) const {
    return intervals.contains(id) ? intervals.at(id) : sweep_interval;
  }

  CollectorSet collectors = CollectorSet::defaults();
  std::map<CollectorId, Duration> intervals;  // Of those that have rounds of their own.
  ClearMode clear = ClearMode::kAuto;
  Duration clear_grace = std::chrono::seconds(200);
  int extra_mads_per_second = 2000;  // For reads and clears between sweeps.
  int sl2vl_smps_per_second = 200;
  std::shared_ptr<const ExpectedTopology> expected_topology;  // Null without one.
  std::uint64_t jitter_seed = 0;                              // Replicas must differ in it.
};

}  // namespace ibfabric
