#include "collectors/opensm/perfmgr_source.h"

#include <algorithm>

#include "collectors/opensm/sources.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kSourceAge = {
    .name = "ibfabric_exporter_source_age_seconds",
    .help = "Age of the newest reading taken from OpenSM's PerfMgr. Absent before the first.",
    .profiles = Profiles::kBoth};

class SourceAgeReport : public Report {
 public:
  SourceAgeReport(UnixMillis newest, UnixMillis now) : newest_(newest), now_(now) {}

  void write(MetricSink& sink) const override {
    if (newest_ == 0 || !sink.family(kSourceAge)) return;
    sink.sample({}, to_seconds(std::chrono::milliseconds(std::max<UnixMillis>(now_ - newest_, 0))));
  }

 private:
  UnixMillis newest_;
  UnixMillis now_;
};

}  // namespace

const std::array<CounterId, kPerfMgrCounters>& perfmgr_counters() {
  static const auto counters = [] {
    std::array<CounterId, kPerfMgrCounters> ids{};
    std::size_t found = 0;
    for (CounterId id = 0; id < kMainCounters; ++id) {
      if (!counter_table()[id].perfmgr_name.empty()) ids.at(found++) = id;
    }
    return ids;
  }();
  return counters;
}

std::string PerfMgrSource::read(const std::function<void(const ForeignTotals&)>& deliver) {
  const auto& counters = perfmgr_counters();
  ForeignTotals totals{.epoch_starts_at_zero = epochs_start_at_zero_};
  for (const CounterId id : counters) totals.counters.set(id);
  try {
    read_ports([&](const PerfMgrPort& port) {
      // Counters that PerfMgr has not read yet show 0, which is not their value. Port 0 has no
      // cable.
      if (port.errors_read == 0 || port.traffic_read == 0 || port.key.port == 0) return;
      totals.port = port.key;
      totals.node_name = port.node_name;
      totals.epoch = port.epoch;
      totals.read_time = port.traffic_read;
      totals.wait_read_time = port.errors_read;
      for (std::size_t i = 0; i < counters.size(); ++i) totals.values[counters[i]] = port.totals[i];
      newest_reading_ = std::max({newest_reading_, port.errors_read, port.traffic_read});
      deliver(totals);
    });
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

std::shared_ptr<const Report> PerfMgrSource::report(UnixMillis now) const {
  return std::make_shared<SourceAgeReport>(newest_reading_, now);
}

std::span<const MetricSpec> opensm_source_metrics() { return {&kSourceAge, 1}; }

}  // namespace ibfabric
