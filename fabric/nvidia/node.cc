#include "fabric/nvidia/node.h"

#include <fmt/format.h>

#include "fabric/nvidia/fields.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {
namespace {

std::string read_version(Payload info, BitField major, BitField minor, BitField patch) {
  if (read_field(info, major) == 0) return {};
  return fmt::format("{}.{:02}.{:04}", read_field(info, major), read_field(info, minor),
                     read_field(info, patch));
}

}  // namespace

bool offers_vendor_class(std::uint32_t vendor_id, std::uint32_t capability_mask) {
  constexpr std::uint32_t kIsVendorClassSupported = 1U << 20;
  return vendor_id == kVendorId && (capability_mask & kIsVendorClassSupported) != 0;
}

std::optional<GeneralInfo> decode_general_info(const Mad& reply) {
  const auto data = contents_of(reply, Query::kGeneralInfo);
  if (!data) return {};
  GeneralInfo info{
      .device_id = static_cast<std::uint16_t>(read_field(*data, bits(0x0, 0, 16))),
      .firmware = read_version(*data, at_byte(0x44, 32), at_byte(0x48, 32), at_byte(0x4C, 32)),
      .psid = read_text(*data, 0x30, 16),
      .has_registers = read_field(*data, bits(0x80, 20, 1)) != 0,
  };
  if (info.firmware.empty()) {  // Old devices have only the narrow fields.
    info.firmware = read_version(*data, bits(0x20, 16, 8), bits(0x20, 8, 8), bits(0x20, 0, 8));
  }
  if (const auto seconds = read_field(*data, at_byte(0x1C, 32))) info.uptime.emplace(seconds);
  return info;
}

std::optional<PortFeatures> decode_port_features(const Mad& reply) {
  const auto data = contents_of(reply, Query::kPortFeatures);
  if (!data) return {};
  const auto has = [&](int n) {
    return read_field(*data, bits(0x34 - n / 32 * 4, n % 32, 1)) != 0;
  };
  return PortFeatures{.bit_counters = has(0),
                      .effective_errors = has(54),
                      .diagnostics = has(43),
                      .microwatts = has(66)};
}

}  // namespace ibfabric::nvidia
