#include "collectors/port_counters/counter_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "collectors/counting/register.h"

namespace ibfabric {
namespace {

constexpr auto kCompactCounters = std::to_array<std::string_view>(
    {"transmit_bytes", "transmit_wait_ticks", "symbol_errors", "link_downed", "transmit_discards"});
constexpr auto kSummedLinkErrors = std::to_array<std::string_view>(
    {"receive_errors", "link_error_recoveries", "local_link_integrity_errors",
     "excessive_buffer_overrun_errors"});

constexpr MetricSpec kLinkErrorsSpec{
    "infiniband_port_link_errors_total",
    MetricType::kCounter,
    CollectorId::kPortCounters,
    "",
    "Receive errors, link recoveries, link integrity errors and buffer overruns together.",
    Profiles::kCompact};
constexpr MetricSpec kSaturatedSpec{"infiniband_port_register_saturated",
                                    MetricType::kGauge,
                                    CollectorId::kPortCounters,
                                    "counter",
                                    "Present while a stuck register is losing counts for that "
                                    "counter, and for a minute after it is cleared.",
                                    Profiles::kBoth};
constexpr MetricSpec kClearsSpec{
    "infiniband_port_register_clears_total", MetricType::kCounter, CollectorId::kPortCounters,
    "counter,cleared_by",
    "Times that a register was zeroed, by this exporter or by anything else."};
constexpr MetricSpec kTickSpec{
    "infiniband_port_wait_tick_code", MetricType::kGauge, CollectorId::kLanes, "",
    "The Tick field of PortSamplesControl, which sets the length of a wait tick."};

struct CounterFamilies {
  CounterFamilies() {
    const auto table = counter_table();
    for (std::size_t id = 0; id < table.size(); ++id) {
      const CounterRow& row = table[id];
      // A register's name in labels tells the members of a family apart.
      register_names.push_back(row.label_value.empty()
                                   ? std::string(row.name)
                                   : fmt::format("{}:{}", row.name, row.label_value));
      if (id != 0 && table[id - 1].name == row.name) continue;
      first_rows.push_back(id);
      const bool compact = std::ranges::count(kCompactCounters, row.name) != 0;
      specs.push_back({names.emplace_back(fmt::format("infiniband_port_{}_total", row.name)),
                       MetricType::kCounter, row.collector, row.label_name, row.help,
                       compact ? Profiles::kBoth : Profiles::kFull});
    }
    first_rows.push_back(table.size());
    specs.insert(specs.end(), {kLinkErrorsSpec, kSaturatedSpec, kClearsSpec, kTickSpec});
  }

  std::deque<std::string> names;
  std::vector<std::string> register_names;
  std::vector<MetricSpec> specs;
  std::vector<std::size_t> first_rows;  // Of each family, and then the table's end.
};

const CounterFamilies& counter_families() {
  static const CounterFamilies families;
  return families;
}

// Null for counters whose samples carry no time.
UnixMillis PortRow::*stamp_of(const CounterRow& counter) {
  if (!counter.is_stamped()) return nullptr;
  if (counter.collector == CollectorId::kLanes) return &PortRow::lanes_read;
  return counter.kind == CounterKind::kWaitTicks ? &PortRow::wait_read : &PortRow::traffic_read;
}

class CounterReport final : public Report {
 public:
  explicit CounterReport(std::shared_ptr<const FabricSnapshot> snapshot)
      : snapshot_(std::move(snapshot)) {
    for (const PortRow& row : snapshot_->ports) present_ |= row.counters;
  }

  void write(MetricSink& sink) const override {
    const CounterFamilies& families = counter_families();
    for (std::size_t i = 0; i + 1 < families.first_rows.size(); ++i) {
      if (!sink.family(families.specs[i])) continue;
      for (std::size_t id = families.first_rows[i]; id < families.first_rows[i + 1]; ++id) {
        if (present_[id]) write_counter(sink, static_cast<CounterId>(id));
      }
    }
    if (sink.family(kLinkErrorsSpec)) write_link_errors(sink);
    write_register_notes(sink);
    if (sink.family(kTickSpec)) {
      for (const PortRow& row : snapshot_->ports) {
        if (row.tick) sink.port_sample(row.labels, {}, std::uint64_t{*row.tick});
      }
    }
  }

 private:
  void write_counter(MetricSink& sink, CounterId id) const {
    const CounterRow& counter = counter_table()[id];
    const auto stamp = stamp_of(counter);
    for (const PortRow& row : snapshot_->ports) {
      const std::optional<std::uint64_t> total = snapshot_->total(row, id);
      if (!total) continue;
      const std::uint64_t value = scaled(*total, counter.scale());
      const UnixMillis read_time = stamp != nullptr ? row.*stamp : 0;
      if (counter.label_name.empty()) {
        sink.port_sample(row.labels, {}, value, read_time);
      } else {
        sink.port_sample(row.labels, {{counter.label_name, counter.label_value}}, value, read_time);
      }
    }
  }

  void write_link_errors(MetricSink& sink) const {
    std::array<CounterId, kSummedLinkErrors.size()> parts{};
    std::ranges::transform(kSummedLinkErrors, parts.begin(), counter_named);
    for (const PortRow& row : snapshot_->ports) {
      if (!row.counters[parts.front()]) continue;
      std::uint64_t sum = 0;
      for (const CounterId part : parts) {
        sum = Register::saturating_add(sum, snapshot_->total(row, part).value_or(0));
      }
      sink.port_sample(row.labels, {}, sum);
    }
  }

  void write_register_notes(MetricSink& sink) const {
    const std::vector<std::string>& names = counter_families().register_names;
    if (sink.family(kSaturatedSpec)) {
      for (const RegisterNote& note : snapshot_->notes) {
        if (!note.saturated) continue;
        sink.port_sample(snapshot_->ports[note.row].labels, {{"counter", names[note.counter]}},
                         std::uint64_t{1});
      }
    }
    if (!sink.family(kClearsSpec)) return;
    for (const RegisterNote& note : snapshot_->notes) {
      for (std::size_t by = 0; by < note.clears.size(); ++by) {
        if (note.clears[by] == 0) continue;
        sink.port_sample(snapshot_->ports[note.row].labels,
                         {{"counter", names[note.counter]}, {"cleared_by", kClearerNames[by]}},
                         note.clears[by]);
      }
    }
  }

  std::shared_ptr<const FabricSnapshot> snapshot_;
  CounterSet present_;
};

}  // namespace

std::span<const MetricSpec> counter_metrics() { return counter_families().specs; }

std::shared_ptr<const Report> make_counter_report(std::shared_ptr<const FabricSnapshot> snapshot) {
  return std::make_shared<CounterReport>(std::move(snapshot));
}

}  // namespace ibfabric
