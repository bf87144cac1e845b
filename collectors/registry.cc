#include "collectors/registry.h"

#include <algorithm>
#include <array>

#include "collectors/counting/counter_report.h"
#include "collectors/sl2vl/sl2vl_collector.h"
#include "collectors/subnet_manager/subnet_manager_collector.h"

namespace ibfabric {
namespace {

// In the order of the metrics page.
constexpr std::array kCollectors = {
    &kLinksCollector,         &kPortCountersCollector, &kExtendedCountersCollector,
    &kSysfsCollector,         &kSl2vlCollector,        &kDetailsCollector,
    &kSubnetManagerCollector, &kFecCollector,          &kLanesCollector,
};
static_assert(kCollectors.size() < 64, "CollectorSet has one bit for each");

}  // namespace

std::span<const CollectorId> all_collectors() { return kCollectors; }

std::vector<MetricSpec> metrics_of(CollectorId collector) {
  std::vector<MetricSpec> specs = counter_metrics(collector);
  if (collector->metrics != nullptr)
    std::ranges::copy(collector->metrics(), std::back_inserter(specs));
  return specs;
}

CollectorSet CollectorSet::defaults() {
  CollectorSet set;
  for (const CollectorId id : kCollectors) set.set(id, id->on_by_default);
  return set;
}

std::uint64_t CollectorSet::bit(CollectorId id) {
  return std::uint64_t{1} << (std::ranges::find(kCollectors, id) - kCollectors.begin());
}

}  // namespace ibfabric
