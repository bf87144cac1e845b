#include "fabric/nvidia/chassis.h"

#include "fabric/nvidia/fields.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {
namespace {

std::optional<Supply> read_supply(Payload data) {
  if (read_field(data, at_byte(0x0, 32)) == 0) return {};
  const bool is_good = read_field(data, bits(0x0, 28, 4)) == 5;
  const bool gives_power = read_field(data, bits(0x0, 4, 4)) == 1;
  Supply supply{.ok = is_good && gives_power};
  if (read_field(data, bits(0x8, 31, 1)) != 0) supply.watts = read_field(data, bits(0x8, 0, 31));
  return supply;
}

}  // namespace

std::optional<ChassisIdentity> decode_chassis_identity(const Mad& reply) {
  const auto data = contents_of(reply, Query::kChassisIdentity);
  if (!data) return {};
  ChassisIdentity identity{.serial_number = read_text(*data, 0x0, 24),
                           .part_number = read_text(*data, 0x20, 20),
                           .product = read_text(*data, 0x40, 64)};
  if (identity.serial_number.empty() && identity.part_number.empty()) return {};
  return identity;
}

std::optional<std::bitset<64>> decode_sensors(const Mad& reply) {
  const auto data = contents_of(reply, Query::kSensors);
  if (!data) return {};
  return read_field(*data, at_byte(0x8, 64));
}

std::optional<Temperature> decode_temperature(const Mad& reply) {
  constexpr double kStep = 0.125;
  const auto data = contents_of(reply, Query::kTemperature);
  if (!data) return {};
  const int reading = read_signed(*data, bits(0x4, 0, 16));
  if (reading == 0) return {};  // What a sensor that is not wired shows.
  Temperature temperature{.sensor_name = read_text(*data, 0x18, 8), .celsius = reading * kStep};
  if (const int limit = read_signed(*data, bits(0xC, 0, 16)); limit > 0) {
    temperature.warning_celsius = limit * kStep;
  }
  return temperature;
}

std::optional<FanSet> decode_fans(const Mad& reply) {
  const auto data = contents_of(reply, Query::kFans);
  if (!data) return {};
  return read_field(*data, bits(0x4, 16, 16));
}

std::optional<unsigned> decode_fan_rpm(const Mad& reply) {
  const auto data = contents_of(reply, Query::kFanSpeed);
  if (!data) return {};
  return read_field(*data, bits(0x4, 0, 16));
}

std::optional<FanFaults> decode_fan_faults(const Mad& reply) {
  const auto data = contents_of(reply, Query::kFanFaults);
  if (!data) return {};
  return FanFaults{.too_slow = read_field(*data, bits(0x0, 16, 16)),
                   .too_fast = read_field(*data, bits(0x4, 16, 16))};
}

std::optional<Supplies> decode_supplies(const Mad& reply) {
  const auto data = contents_of(reply, Query::kSupplies);
  if (!data) return {};
  return Supplies{read_supply(*data), read_supply(data->subspan(0x50))};
}

}  // namespace ibfabric::nvidia
