#include "collectors/nvidia/conversation.h"
#include "collectors/nvidia/readings_report.h"
#include "collectors/nvidia/specs.h"
#include "collectors/visiting_collector.h"
#include "fabric/nvidia/chassis.h"

namespace ibfabric {
namespace nvidia {
namespace {

constexpr auto kChassisMetrics = std::to_array<MetricSpec>({
    {"infiniband_node_hardware_info", MetricType::kInfo, &kChassisCollector,
     "guid,part_number,serial_number,product", "What the switch or adapter is."},
    {"infiniband_node_temperature_celsius", MetricType::kGauge, &kChassisCollector, "guid,sensor",
     "A sensor on the chip or its board."},
    {"infiniband_node_temperature_limit_celsius", MetricType::kGauge, &kChassisCollector,
     "guid,sensor", "Where the device's own warning starts."},
    {"infiniband_node_fan_speed_rpm", MetricType::kGauge, &kChassisCollector, "guid,fan",
     "A fan's speed. Managed switches and directors report no fans."},
    {"infiniband_node_fan_ok", MetricType::kGauge, &kChassisCollector, "guid,fan",
     "1 if the speed is within the switch's own limits."},
    {"infiniband_node_power_supply_ok", MetricType::kGauge, &kChassisCollector, "guid,supply",
     "1 if the supply gives power. Only for supplies that have been seen to."},
    {"infiniband_node_power_supply_watts", MetricType::kGauge, &kChassisCollector, "guid,supply",
     "The power that a supply reports."},
});

struct ChassisReading {
  // In the order of kChassisMetrics.
  enum Family : std::uint8_t { kHardware, kHeat, kHeatLimit, kRpm, kFanOk, kSupplyOk, kWatts };

  void write(std::size_t family, const Emit& emit) const {
    if (family == kHardware && identity) {
      emit({{"part_number", identity->part_number},
            {"serial_number", identity->serial_number},
            {"product", identity->product}},
           kInfoValue);
    }
    const std::string_view label = family <= kHeatLimit ? "sensor"
                                   : family <= kFanOk   ? "fan"
                                                        : "supply";
    for (const auto& [key, value] : values) {
      if (key.first == family) emit({{label, key.second}}, value);
    }
  }

  std::optional<ChassisIdentity> identity;
  std::optional<std::bitset<64>> sensors;
  std::map<std::pair<Family, std::string>, double> values;  // By family and part.
};

Task<> read_temperatures(Conversation& talk, ChassisReading& reading) {
  if (!reading.sensors) {
    const Mad reply = co_await talk.ask<Query::kSensors>();
    reading.sensors = decode_sensors(reply);
  }
  const std::bitset<64> sensors = reading.sensors.value_or(0);
  for (unsigned index = 0; index < sensors.size(); ++index) {
    if (!sensors[index]) continue;
    const Mad reply = co_await talk.ask<Query::kTemperature>(index);
    const std::optional<Temperature> heat = decode_temperature(reply);
    if (!heat) continue;
    std::string name = heat->sensor_name;
    if (name.empty() || reading.values.contains({ChassisReading::kHeat, name})) {
      name += std::to_string(index);
    }
    reading.values[{ChassisReading::kHeat, name}] = heat->celsius;
    if (heat->warning_celsius) {
      reading.values[{ChassisReading::kHeatLimit, name}] = *heat->warning_celsius;
    }
  }
}

Task<> read_fans(Conversation& talk, ChassisReading& reading) {
  Mad reply = co_await talk.ask<Query::kFans>();
  const FanSet fans = decode_fans(reply).value_or(0);
  if (fans.none()) co_return;
  reply = co_await talk.ask<Query::kFanFaults>();
  const std::optional<FanFaults> faults = decode_fan_faults(reply);
  for (unsigned index = 0; index < fans.size(); ++index) {
    if (!fans[index]) continue;
    reply = co_await talk.ask<Query::kFanSpeed>(index);
    const std::string fan = std::to_string(index);
    if (const auto rpm = decode_fan_rpm(reply)) reading.values[{ChassisReading::kRpm, fan}] = *rpm;
    if (!faults) continue;
    const bool failed = faults->too_slow[index] || faults->too_fast[index];
    reading.values[{ChassisReading::kFanOk, fan}] = failed ? 0 : 1;
  }
}

class ChassisCollector final : public VisitingCollector {
 public:
  ChassisCollector() : VisitingCollector(&kChassisCollector) {}

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> /*events*/) override {
    auto result = std::make_shared<ReadingsReport<ChassisReading>>(kChassisMetrics, snapshot);
    for (const auto& [guid, chassis] : nodes_) {
      const Node* node = snapshot->topology->find(guid);
      if (node != nullptr && snapshot->is_reachable(*node)) {
        result->add(guid, nullptr, chassis.reading);
      }
    }
    return result;
  }

  void save(MessageWriter& out) const override {
    for (const auto& [guid, chassis] : nodes_) {
      if (chassis.supplies_seen_good.none()) continue;
      MessageWriter entry(out, 1);
      entry.numbers(guid, chassis.supplies_seen_good.to_ulong());
    }
  }

  void restore(const Message& in) override {
    in.for_each(1, [&](const Message& entry) {
      nodes_[entry.number(1)].supplies_seen_good = entry.number(2);
    });
  }

 private:
  struct Chassis {
    std::shared_ptr<const ChassisReading> reading;
    std::bitset<2> supplies_seen_good;
  };

  void forget_absent(const Topology& topology) override {
    std::erase_if(nodes_, [&](const auto& entry) { return topology.find(entry.first) == nullptr; });
  }

  Task<bool> visit(const Visit& visit) override {
    Chassis& chassis = nodes_[visit.agent.guid];
    Conversation talk(visit.subnet, visit.agent);
    Mad reply = co_await talk.ask<Query::kGeneralInfo>();
    if (!decode_general_info(reply).value_or(GeneralInfo{}).has_registers) {
      chassis.reading.reset();
      co_return !talk.is_broken();
    }
    auto reading = std::make_shared<ChassisReading>();
    if (chassis.reading) *reading = {chassis.reading->identity, chassis.reading->sensors};
    if (!reading->identity) {
      reply = co_await talk.ask<Query::kChassisIdentity>();
      reading->identity = decode_chassis_identity(reply);
    }
    co_await read_temperatures(talk, *reading);
    if (visit.agent.port == 0) {
      co_await read_fans(talk, *reading);
      reply = co_await talk.ask<Query::kSupplies>();
      note_supplies(decode_supplies(reply).value_or(Supplies{}), chassis, *reading);
    }
    chassis.reading = reading;
    co_return !talk.is_broken();
  }

  // A director's chips show supplies that they do not have as failed.
  static void note_supplies(const Supplies& supplies, Chassis& chassis, ChassisReading& reading) {
    for (std::size_t index = 0; index < supplies.size(); ++index) {
      const std::optional<Supply>& supply = supplies[index];
      if (supply && supply->ok) chassis.supplies_seen_good.set(index);
      if (!supply || !chassis.supplies_seen_good[index]) continue;
      const std::string name = std::to_string(index);
      reading.values[{ChassisReading::kSupplyOk, name}] = supply->ok ? 1 : 0;
      if (supply->watts) reading.values[{ChassisReading::kWatts, name}] = *supply->watts;
    }
  }

  std::map<Guid, Chassis> nodes_;
};

}  // namespace
}  // namespace nvidia

constinit const CollectorSpec kChassisCollector = {
    .name = "chassis",
    .summary = "the temperatures, fans and power supplies of NVIDIA's switches and adapters",
    .on_by_default = false,
    .interval = std::chrono::minutes(1),
    .interval_help = "How often temperatures, fans and power supplies are read.",
    .metrics = [] { return std::span<const MetricSpec>(nvidia::kChassisMetrics); },
    .make = make_collector<nvidia::ChassisCollector>};

}  // namespace ibfabric
