#include "collectors/counting/counter_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <string>

#include "collectors/counting/running_total.h"

namespace ibfabric {
namespace {

constexpr auto kCompactCounters = std::to_array<std::string_view>(
    {"transmit_bytes", "transmit_wait_ticks", "symbol_errors", "link_downed", "transmit_discards"});

constexpr std::size_t kRowsAhead = 8;

struct CounterFamily {
  explicit CounterFamily(const CounterRow& row)
      : name(fmt::format("infiniband_port_{}_total", row.name)),
        spec{name,
             MetricType::kCounter,
             row.collector,
             row.label_name,
             row.help,
             std::ranges::count(kCompactCounters, row.name) != 0 ? Profiles::kBoth
                                                                 : Profiles::kFull} {}

  std::string name;
  MetricSpec spec;
  std::vector<CounterId> counters;
};

const std::deque<CounterFamily>& counter_families() {
  static const auto families = [] {
    std::deque<CounterFamily> all;
    const auto table = counter_table();
    for (std::size_t id = 0; id < table.size(); ++id) {
      if (id == 0 || table[id - 1].name != table[id].name) all.emplace_back(table[id]);
      all.back().counters.push_back(static_cast<CounterId>(id));
    }
    return all;
  }();
  return families;
}

// Null for counters whose samples carry no time.
UnixMillis PortRow::*stamp_of(CounterId id) {
  if (!counter_table()[id].is_stamped()) return nullptr;
  if (id >= kMainCounters) return &PortRow::lanes_read;
  return counter_table()[id].kind == CounterKind::kWaitTicks ? &PortRow::wait_read
                                                             : &PortRow::traffic_read;
}

class CounterReport final : public Report {
 public:
  CounterReport(std::shared_ptr<const FabricSnapshot> snapshot, CollectorId collector)
      : snapshot_(std::move(snapshot)), collector_(collector) {}

  void write(MetricSink& sink) const override {
    for (const CounterFamily& family : counter_families()) {
      if (family.spec.collector != collector_ || !sink.family(family.spec)) continue;
      for (const CounterId id : family.counters) {
        if (snapshot_->counters[id]) write_counter(sink, id);
      }
    }
  }

 private:
  void write_counter(MetricSink& sink, CounterId id) const {
    const CounterRow& counter = counter_table()[id];
    const auto stamp = stamp_of(id);
    const Label label{counter.label_name, counter.label_value};
    const Labels labels(&label, counter.label_name.empty() ? 0 : 1);
    const std::vector<PortRow>& rows = snapshot_->ports;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const PortRow& row = rows[index];
      if (index + kRowsAhead < rows.size()) rows[index + kRowsAhead].prefetch_labels();
      if (const std::optional<std::uint64_t> total = snapshot_->total(row, id)) {
        sink.port_sample(row.labels(), labels, scaled(*total, counter.scale()),
                         stamp != nullptr ? row.*stamp : 0);
      }
    }
  }

  std::shared_ptr<const FabricSnapshot> snapshot_;
  CollectorId collector_;
};

}  // namespace

std::vector<MetricSpec> counter_metrics(CollectorId collector) {
  std::vector<MetricSpec> specs;
  for (const CounterFamily& family : counter_families()) {
    if (family.spec.collector == collector) specs.push_back(family.spec);
  }
  return specs;
}

std::shared_ptr<const Report> make_counter_report(std::shared_ptr<const FabricSnapshot> snapshot,
                                                  CollectorId collector) {
  if (counter_metrics(collector).empty()) return nullptr;
  return std::make_shared<CounterReport>(std::move(snapshot), collector);
}

}  // namespace ibfabric
