#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "collectors/metric.h"

namespace ibfabric {

class Collector;

// Flags, intervals, collect[], the check for stale samples and docs/metrics.md all follow from
// this.
struct CollectorSpec {
  std::string_view name;  // In --collector.NAME and collect[]=NAME.
  std::string_view summary;
  bool on_by_default = true;
  // The default of --NAME.interval. Without one, it has no rounds and only reports on each sweep.
  Duration interval{};
  std::string_view interval_help;
  // These two are for what it has besides its rows of the counter table.
  std::span<const MetricSpec> (*metrics)() = nullptr;
  std::unique_ptr<Collector> (*make)() = nullptr;
  bool in_once = true;  // Whether the `once` command waits for a round.
};

// The collectors that code outside their own files has to name.
extern const CollectorSpec kLinksCollector, kPortCountersCollector, kExtendedCountersCollector,
    kSysfsCollector, kDetailsCollector, kFecCollector, kLanesCollector;

std::span<const CollectorId> all_collectors();
// Every family that it can export.
std::vector<MetricSpec> metrics_of(CollectorId collector);

class CollectorSet {
 public:
  static CollectorSet defaults();

  bool has(CollectorId id) const { return (bits_ & bit(id)) != 0; }
  void set(CollectorId id, bool on = true) { bits_ = on ? bits_ | bit(id) : bits_ & ~bit(id); }

  friend auto operator<=>(const CollectorSet&, const CollectorSet&) = default;

 private:
  static std::uint64_t bit(CollectorId id);

  std::uint64_t bits_ = 0;
};

}  // namespace ibfabric
