#include "fabric/nvidia/module.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "fabric/nvidia/fields.h"

namespace ibfabric::nvidia {
namespace {

constexpr unsigned kModuleLanes = 8;

// Nothing for an empty cage.
std::optional<CableKind> read_kind(Payload page) {
  const std::uint64_t technology = read_field(page, bits(0x8, 24, 8));
  const bool is_copper =
      (technology >= 0x0A && technology <= 0x0F) || (technology >= 0x12 && technology <= 0x14);
  switch (read_field(page, bits(0xC, 28, 4))) {
    case 1:
      return is_copper ? CableKind::kActiveCopper : CableKind::kActiveOptical;
    case 2:
    case 6:  // Co-packaged optics, to 8.
    case 7:
    case 8:
      return CableKind::kTransceiver;
    case 3:  // Includes cables with linear equalisers.
      return is_copper && technology > 0x0B ? CableKind::kActiveCopper : CableKind::kPassiveCopper;
    case 4:
      return {};
    default:
      return CableKind::kUnknown;
  }
}

std::optional<double> read_length(Payload page) {
  const std::uint64_t form = read_field(page, bits(0xC, 8, 8));
  const std::uint64_t code = read_field(page, bits(0xC, 16, 8));
  const bool is_cmis = (form >= 5 && form <= 8) || form == 10;
  constexpr std::array<std::uint64_t, 4> kDecimeters = {1, 10, 100, 1000};
  const std::uint64_t decimeters = is_cmis ? (code & 0x3F) * kDecimeters[code >> 6] : code * 10;
  if (decimeters == 0) return {};
  return static_cast<double>(decimeters) / 10;
}

std::string read_module_firmware(Payload page) {
  if (read_field(page, at_byte(0x40, 32)) == 0) return {};
  return fmt::format("{}.{}.{}", page[0x40], page[0x41], read_field(page, at_byte(0x42, 16)));
}

double watts_of_dbm(std::int16_t dbm) {
  constexpr int kDark = -40;
  constexpr int kBrightest = 40;  // Keeps nonsense finite.
  return dbm <= kDark ? 0 : std::pow(10.0, std::min<int>(dbm, kBrightest) / 10.0) / 1000;
}

void read_measurements(Payload page, bool in_dbm, const std::vector<Lane>& lanes, Module& module) {
  const auto raw = [&](int byte) {
    return static_cast<std::uint16_t>(read_field(page, at_byte(byte, 16)));
  };
  // Old firmware may leave the mask empty, which rules nothing out.
  const std::uint64_t measured = read_field(page, bits(0xA4, 8, 8));
  const auto measure = [&](int bit, const std::vector<int>& at, int limits_at, auto convert) {
    Measurement result;
    if (at.empty() || (measured != 0 && (measured >> bit & 1) == 0)) return result;
    for (const int byte : at) result.values.push_back(convert(raw(byte)));
    const Limits limits{.low = convert(raw(limits_at + 2)), .high = convert(raw(limits_at))};
    if (limits.low < limits.high) result.limits = limits;
    return result;
  };
  const auto each_lane = [&](int first_byte, std::uint8_t Lane::*direction) {
    std::vector<int> at;
    at.reserve(lanes.size());
    for (const Lane& lane : lanes) at.push_back(first_byte + 2 * (lane.*direction));
    return at;
  };
  const auto celsius = [](std::uint16_t n) { return static_cast<std::int16_t>(n) / 256.0; };
  const auto volts = [](std::uint16_t n) { return n / 1e4; };
  const auto watts = [&](std::uint16_t n) {
    return in_dbm ? watts_of_dbm(static_cast<std::int16_t>(n)) : n / 1e6;
  };
  const auto amperes = [&](std::uint16_t n) {
    return (n << read_field(page, bits(0xA0, 10, 2))) / 5e5;
  };

  // A module without monitoring shows zeros, which must not pass for darkness or for 0 dBm.
  const bool has_temperature = raw(0x54) != 0;
  const bool has_voltage = raw(0x56) != 0;
  if (has_temperature) module.celsius = measure(0, {0x54}, 0x88, celsius);
  if (has_voltage) module.volts = measure(1, {0x56}, 0x8C, volts);
  const bool is_optical =
      module.kind == CableKind::kActiveOptical || module.kind == CableKind::kTransceiver;
  if (!is_optical || !(has_temperature || has_voltage)) return;
  // Many active cables measure heat but not light, and then state no limits for light either.
  const auto measure_lanes = [&](int bit, const std::vector<int>& at, int limits_at, auto convert) {
    const bool is_blank = measured == 0 && raw(limits_at) == 0 && raw(limits_at + 2) == 0 &&
                          std::ranges::all_of(at, [&](int byte) { return raw(byte) == 0; });
    return is_blank ? Measurement{} : measure(bit, at, limits_at, convert);
  };
  module.transmit_watts = measure_lanes(2, each_lane(0x68, &Lane::transmit), 0x94, watts);
  module.receive_watts = measure_lanes(3, each_lane(0x58, &Lane::receive), 0x90, watts);
  module.bias_amperes = measure_lanes(4, each_lane(0x78, &Lane::transmit), 0x98, amperes);
}

}  // namespace

std::optional<std::vector<Lane>> decode_lanes(const Mad& reply) {
  const auto data = contents_of(reply, Query::kLanes);
  if (!data) return {};
  const std::uint64_t width = read_field(*data, bits(0x0, 0, 8));
  if (width == 0 || width > kModuleLanes) return {};
  const int receive_shift = read_field(*data, bits(0x0, 31, 1)) != 0 ? 24 : 16;
  std::vector<Lane> lanes(width);
  for (int byte = 0x4; Lane & lane : lanes) {
    lane.transmit = read_field(*data, bits(byte, 16, 4));
    lane.receive = read_field(*data, bits(byte, receive_shift, 4));
    if (lane.transmit >= kModuleLanes || lane.receive >= kModuleLanes) return {};
    byte += 4;
  }
  return lanes;
}

std::string_view name_of(CableKind kind) {
  constexpr std::array kNames = {"unknown", "passive_copper", "active_copper", "active_optical",
                                 "transceiver"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::optional<Module> decode_module(const Mad& reply, Query asked, const std::vector<Lane>& lanes) {
  const auto page = contents_of(reply, Query::kModule);
  const auto kind = page ? read_kind(*page) : std::nullopt;
  if (!kind) return {};
  Module module{.kind = *kind,
                .vendor = read_text(*page, 0x1C, 16),
                .part_number = read_text(*page, 0x2C, 16),
                .serial_number = read_text(*page, 0x44, 16),
                .firmware = read_module_firmware(*page),
                .length_meters = read_length(*page)};
  if (*kind == CableKind::kUnknown && module.serial_number.empty()) return {};
  read_measurements(*page, asked == Query::kModuleInDbm, lanes, module);
  return module;
}

}  // namespace ibfabric::nvidia
