#include "fabric/nvidia/ports.h"

#include <fmt/format.h>

#include "fabric/nvidia/fields.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {
namespace {

constexpr std::uint16_t kSwitchIb = 0xCB20;
constexpr std::uint16_t kSwitchIb2 = 0xCF08;
constexpr std::uint16_t kQuantum = 0xD2F0;
constexpr std::uint16_t kQuantum2 = 0xD2F2;
constexpr std::uint16_t kQuantum3 = 0xD2F4;

}  // namespace

std::optional<unsigned> last_local_port(std::uint16_t device_id) {
  switch (device_id) {
    case kSwitchIb:
    case kSwitchIb2:
      return 36;
    case kQuantum:
      return 82;
    case kQuantum2:
      return 130;
    case kQuantum3:
      return 148;
    default:
      return {};
  }
}

std::optional<PortNumber> decode_ib_port(const Mad& reply) {
  const auto data = contents_of(reply, Query::kIbPort);
  if (!data) return {};
  const std::uint64_t port = read_field(*data, bits(0x0, 0, 10));
  if (port == 0 || port > 254) return {};
  return static_cast<PortNumber>(port);
}

std::optional<std::string> panel_label(std::uint16_t device_id, PortNumber port_count,
                                       PortNumber port) {
  constexpr int kPanelPorts = 64;  // One more leads to the aggregation node inside the chip.
  const bool split_ready = port_count > kPanelPorts + 1;
  const int whole = split_ready ? (port + 1) / 2 : port;
  if (device_id != kQuantum2 || port == 0 || port > port_count || whole > kPanelPorts) return {};
  return fmt::format("1/{}/{}{}", (whole + 1) / 2, 2 - whole % 2,
                     split_ready && port % 2 == 0 ? "/2" : "");
}

std::string panel_of(const Node& node, PortNumber port) {
  if (node.vendor_id != kVendorId || !node.is_switch()) return {};
  return panel_label(node.device_id, node.port_count, port).value_or("");
}

}  // namespace ibfabric::nvidia
