// The collectors whose series are rows of the counter table and nothing else, and port_counters,
// which also tells of the registers themselves.

#include <algorithm>

#include "collectors/collector.h"
#include "collectors/counting/running_total.h"

namespace ibfabric {
namespace {

constexpr auto kSummedLinkErrors = std::to_array<std::string_view>(
    {"receive_errors", "link_error_recoveries", "local_link_integrity_errors",
     "excessive_buffer_overrun_errors"});

constexpr MetricSpec kLinkErrorsSpec{
    "infiniband_port_link_errors_total",
    MetricType::kCounter,
    &kPortCountersCollector,
    "",
    "Receive errors, link recoveries, link integrity errors and buffer overruns together.",
    Profiles::kCompact};
constexpr MetricSpec kSaturatedSpec{"infiniband_port_register_saturated",
                                    MetricType::kGauge,
                                    &kPortCountersCollector,
                                    "counter",
                                    "Present while a stuck register is losing counts for that "
                                    "counter, and for a minute after it is cleared.",
                                    Profiles::kBoth};
constexpr MetricSpec kClearsSpec{
    "infiniband_port_register_clears_total", MetricType::kCounter, &kPortCountersCollector,
    "counter,cleared_by",
    "Times that a register was zeroed, by this exporter or by anything else."};
constexpr std::array kRegisterSpecs = {kLinkErrorsSpec, kSaturatedSpec, kClearsSpec};

class RegisterReport final : public Report {
 public:
  explicit RegisterReport(std::shared_ptr<const FabricSnapshot> snapshot)
      : snapshot_(std::move(snapshot)) {}

  void write(MetricSink& sink) const override {
    if (sink.family(kLinkErrorsSpec)) write_link_errors(sink);
    write_register_notes(sink);
  }

 private:
  void write_link_errors(MetricSink& sink) const {
    std::array<CounterId, kSummedLinkErrors.size()> parts{};
    std::ranges::transform(kSummedLinkErrors, parts.begin(), counter_named);
    for (const PortRow& row : snapshot_->ports) {
      if (!row.counters->test(parts.front())) continue;
      std::uint64_t sum = 0;
      for (const CounterId part : parts) {
        sum = RunningTotal::saturating_add(sum, snapshot_->total(row, part).value_or(0));
      }
      sink.port_sample(row.labels(), {}, sum);
    }
  }

  void write_register_notes(MetricSink& sink) const {
    if (sink.family(kSaturatedSpec)) {
      for (const RegisterNote& note : snapshot_->notes) {
        if (!note.saturated) continue;
        sink.port_sample(snapshot_->ports[note.row].labels(),
                         {{"counter", register_name(note.counter)}}, std::uint64_t{1});
      }
    }
    if (!sink.family(kClearsSpec)) return;
    for (const RegisterNote& note : snapshot_->notes) {
      for (std::size_t by = 0; by < note.clears.size(); ++by) {
        if (note.clears[by] == 0) continue;
        sink.port_sample(
            snapshot_->ports[note.row].labels(),
            {{"counter", register_name(note.counter)}, {"cleared_by", kClearerNames[by]}},
            note.clears[by]);
      }
    }
  }

  std::shared_ptr<const FabricSnapshot> snapshot_;
};

}  // namespace

constinit const CollectorSpec kPortCountersCollector = {
    .name = "port_counters",
    .summary = "error and wait counters of every port",
    .metrics = [] { return std::span<const MetricSpec>(kRegisterSpecs); },
    .make = make_collector<ReportingCollector<RegisterReport>>};

constinit const CollectorSpec kExtendedCountersCollector = {
    .name = "extended_counters", .summary = "traffic counters of every port"};

constinit const CollectorSpec kDetailsCollector = {
    .name = "details",
    .summary = "causes of receive errors and discards, on ports that have any",
    .interval = std::chrono::seconds(15),
    .interval_help = "How often error causes are read."};

constinit const CollectorSpec kFecCollector = {.name = "fec",
                                               .summary = "forward error correction counters",
                                               .on_by_default = false,
                                               .interval = std::chrono::minutes(1),
                                               .interval_help = "How often FEC counters are read."};

}  // namespace ibfabric
