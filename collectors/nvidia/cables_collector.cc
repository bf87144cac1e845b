#include <fmt/format.h>

#include "collectors/nvidia/complaints.h"
#include "collectors/nvidia/optics.h"
#include "collectors/nvidia/port_register_collector.h"
#include "collectors/nvidia/readings_report.h"
#include "collectors/nvidia/specs.h"

namespace ibfabric {
namespace nvidia {
namespace {

constexpr auto kCableMetrics = std::to_array<MetricSpec>({
    {"infiniband_port_cable_info", MetricType::kInfo, &kCablesCollector,
     "vendor,part_number,serial_number,kind,length,firmware",
     "The cable or transceiver in the port. Its length is in meters."},
    {"infiniband_port_module_temperature_celsius", MetricType::kGauge, &kCablesCollector, "",
     "The module's temperature. Passive copper has none."},
    {"infiniband_port_module_receive_power_watts", MetricType::kGauge, &kCablesCollector, "lane",
     "The light that comes in on one of the port's lanes."},
    {"infiniband_port_module_transmit_power_watts", MetricType::kGauge, &kCablesCollector, "lane",
     "The light that goes out on one of the port's lanes."},
});

// A complaint outlasts this many rounds in which the module does not answer.
constexpr int kRoundsWithoutModule = 6;

// What many cables have in common.
struct CableModel {
  std::string vendor;
  std::string part_number;
  CableKind kind;
  std::string length;
  std::string firmware;

  auto operator<=>(const CableModel&) const = default;
};

// The part of a Module that is exported.
struct CableReading {
  // In the order of kCableMetrics.
  enum Family : std::uint8_t { kIdentity, kHeat, kLightIn, kLightOut };

  void write(std::size_t family, const Emit& emit) const {
    if (family == kIdentity) {
      emit({{"vendor", model->vendor},
            {"part_number", model->part_number},
            {"serial_number", serial_number},
            {"kind", name_of(model->kind)},
            {"length", model->length},
            {"firmware", model->firmware}},
           kInfoValue);
    } else if (family == kHeat) {
      if (celsius) emit({}, *celsius);
    } else {
      const std::vector<double>& watts = family == kLightIn ? receive_watts : transmit_watts;
      for (std::size_t lane = 0; lane < watts.size(); ++lane) {
        emit({{"lane", std::to_string(lane)}}, watts[lane]);
      }
    }
  }

  std::shared_ptr<const CableModel> model;
  std::string serial_number;
  std::optional<double> celsius;
  std::vector<double> receive_watts;
  std::vector<double> transmit_watts;
};

class CablesCollector final : public PortRegisterCollector {
 public:
  CablesCollector() : PortRegisterCollector(&kCablesCollector) {}

  void add_evidence(Evidence& evidence, const MonitorOptions& options) override {
    complaints_.add_to(evidence, options.reads_once);
    std::ranges::move(std::exchange(replacements_, {}), std::back_inserter(evidence.events));
    if (!published_) published_ = std::make_shared<SerialNumbers>(serial_numbers_);
    evidence.cable_serial_numbers = published_;
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> events) override {
    revisit_changed_links(events);
    complaints_.note_sweep(*snapshot, events);
    for (const FabricEvent& event : events) {
      if (!is_link_change(event)) continue;
      for (const PortKey end : {event.port, event.peer}) ports_[end].lanes.clear();
    }
    auto result = std::make_shared<ReadingsReport<CableReading>>(kCableMetrics, snapshot);
    for (const auto& [port, cage] : ports_) {
      const PortRow* row = snapshot->find(port);
      if (row != nullptr && row->answering) result->add(port.guid, row, cage.reading);
    }
    return result;
  }

  void save(MessageWriter& out) const override {
    for (const auto& [port, serial_number] : serial_numbers_) {
      MessageWriter entry(out, 1);
      entry.numbers(port.guid, port.port);
      entry.text(3, serial_number);
    }
    complaints_.save(out, 2);
  }

  void restore(const Message& in) override {
    in.for_each(1, [&](const Message& entry) {
      serial_numbers_[{entry.number(1), entry.number<PortNumber>(2)}] = entry.text(3);
    });
    complaints_.restore(in, 2);
  }

 private:
  using SerialNumbers = std::map<PortKey, std::string>;

  struct Cage {
    std::vector<Lane> lanes;
    std::shared_ptr<const CableReading> reading;
  };

  void forget_absent(const Topology& topology) override {
    PortRegisterCollector::forget_absent(topology);
    keep_present(ports_, topology);
    keep_present(serial_numbers_, topology);
    models_.clear();
  }

  std::shared_ptr<const CableReading> reading_of(const Module& module) {
    const CableModel model{module.vendor, module.part_number, module.kind,
                           module.length_meters ? fmt::format("{}", *module.length_meters) : "",
                           module.firmware};
    std::shared_ptr<const CableModel>& shared = models_[model];
    if (!shared) shared = std::make_shared<CableModel>(model);
    const std::vector<double>& heat = module.celsius.values;
    return std::make_shared<CableReading>(CableReading{
        shared, module.serial_number, heat.empty() ? std::nullopt : std::optional(heat.front()),
        module.receive_watts.values, module.transmit_watts.values});
  }

  void note_unreadable(PortKey port) override {
    if (ports_.contains(port)) ports_[port].reading.reset();
  }

  static Task<std::optional<Module>> read_module(const PortVisit& visit,
                                                 const std::vector<Lane>& lanes) {
    const bool microwatts = visit.features.microwatts;
    Task<Mad> asking = microwatts ? visit.talk.ask<Query::kModule>(visit.local_port)
                                  : visit.talk.ask<Query::kModuleInDbm>(visit.local_port);
    const Mad reply = co_await asking;
    co_return decode_module(reply, microwatts ? Query::kModule : Query::kModuleInDbm, lanes);
  }

  Task<> read_port(const PortVisit& visit) override {
    const PortKey port = visit.port;
    if (!visit.features.diagnostics) co_return note_unreadable(port);
    Cage& cage = ports_[port];
    if (cage.lanes.empty()) {
      const Mad reply = co_await visit.talk.ask<Query::kLanes>(visit.local_port);
      cage.lanes = decode_lanes(reply).value_or(std::vector<Lane>());
    }
    const std::vector<Lane> lanes = cage.lanes;
    const auto judge = [&](const Module& judged) {
      return judge_optics(judged, visit.options.health.light_margin_percent, complaints_.has(port));
    };
    std::optional<Module> module = co_await read_module(visit, lanes);
    // A new cable, or a change of verdict, counts only if a second reply confirms it.
    if (module &&
        (is_new_cable(port, *module) || judge(*module).empty() == complaints_.has(port))) {
      const std::optional<Module> again = co_await read_module(visit, lanes);
      if (!again || again->serial_number != module->serial_number) {
        module.reset();
      } else if (judge(*again).empty() != complaints_.has(port)) {
        module = again;
      }
    }
    cage.reading = module ? reading_of(*module) : nullptr;
    if (!module) co_return;

    const UnixMillis now = visit.subnet.wall_time();
    if (is_new_cable(port, *module)) note_cable(visit.subnet, port, module->serial_number);
    if (std::string detail = judge(*module); !detail.empty()) {
      complaints_.raise(
          port, std::move(detail), now, now,
          std::max<Duration>(std::chrono::hours(1),
                             kRoundsWithoutModule * visit.options.interval_of(&kCablesCollector)));
    } else {
      complaints_.withdraw(port);
    }
  }

  bool is_new_cable(PortKey port, const Module& module) const {
    const auto known = serial_numbers_.find(port);
    return !module.serial_number.empty() &&
           (known == serial_numbers_.end() || known->second != module.serial_number);
  }

  void note_cable(const Subnet& subnet, PortKey port, const std::string& serial_number) {
    const std::string former = std::exchange(serial_numbers_[port], serial_number);
    published_.reset();
    const Port* known = subnet.topology().find(port);
    if (former.empty() || known == nullptr) return;
    replacements_.push_back({.kind = EventKind::kCableReplaced,
                             .port = port,
                             .peer = known->peer,
                             .after = subnet.wall_time(),
                             .before = subnet.wall_time(),
                             .detail = fmt::format("{} replaces {}", serial_number, former)});
  }

  std::map<PortKey, Cage> ports_;
  std::map<CableModel, std::shared_ptr<const CableModel>> models_;  // Those seen in this round.
  SerialNumbers serial_numbers_;                    // The last one seen, also of an empty cage.
  std::shared_ptr<const SerialNumbers> published_;  // Null when out of date.
  std::vector<FabricEvent> replacements_;
  Complaints complaints_{Fault::kOptics};
};

}  // namespace
}  // namespace nvidia

constinit const CollectorSpec kCablesCollector = {
    .name = "cables",
    .summary = "the cables in NVIDIA's ports, with their temperature and light",
    .on_by_default = false,
    .interval = std::chrono::minutes(5),
    .interval_help = "How often cables and optics are read. A link that changes is read at once.",
    .metrics = [] { return std::span<const MetricSpec>(nvidia::kCableMetrics); },
    .make = make_collector<nvidia::CablesCollector>};

}  // namespace ibfabric
