#include "fabric/topology/subnet_attributes.h"

#include <algorithm>
#include <bit>

namespace ibfabric {
namespace {

constexpr std::uint64_t kPhysicalLinkUp = 5;
constexpr std::uint64_t kPhysicalErrorRecovery = 6;
constexpr std::uint32_t kHasExtendedSpeeds = 0x4000;
constexpr std::uint32_t kHasCapabilityMask2 = 0x8000;
constexpr std::uint16_t kHasExtendedSpeeds2 = 0x0800;
constexpr std::uint64_t kExtendedSpeedsDisabled = 30;

// What each bit of a wire mask stands for, lowest first.
constexpr std::array kWidthBits = {Width::k1x, Width::k4x, Width::k8x, Width::k12x, Width::k2x};
constexpr std::array kBaseSpeedBits = {Speed::kSdr, Speed::kDdr, Speed::kQdr};
constexpr std::array kExtendedSpeedBits = {Speed::kFdr, Speed::kEdr, Speed::kHdr, Speed::kNdr};
constexpr std::array kExtendedSpeed2Bits = {Speed::kXdr};

template <class Enum, std::size_t N>
unsigned members_of(std::uint64_t mask, const std::array<Enum, N>& bits) {
  unsigned set = 0;
  for (std::size_t i = 0; i < N; ++i) {
    if ((mask >> i & 1U) != 0) set |= bit_of(bits[i]);
  }
  return set;
}

template <class Enum, std::size_t N>
Enum member_of(std::uint64_t code, const std::array<Enum, N>& bits) {
  const auto index = static_cast<std::size_t>(std::countr_zero(code));
  return std::has_single_bit(code) && index < N ? bits[index] : Enum::kUnknown;
}

// A newer field that is in use overrides the older ones.
void decode_speeds(Payload info, PortCapabilities capabilities, LinkStatus& link) {
  const auto take = [&](BitField active, BitField enabled, const auto& bits) {
    if (const std::uint64_t code = read_field(info, active); code != 0) {
      link.speed = member_of(code, bits);
    }
    if (const std::uint64_t mask = read_field(info, enabled); mask != kExtendedSpeedsDisabled) {
      link.enabled_speeds |= members_of(mask, bits);
    }
  };
  take(at_byte(35, 4), at_byte(35, 4, 4), kBaseSpeedBits);
  if ((capabilities.mask & kHasExtendedSpeeds) == 0) return;
  take(at_byte(62, 4), at_byte(63, 5, 3), kExtendedSpeedBits);
  if ((capabilities.mask2 & kHasExtendedSpeeds2) == 0) return;
  take(at_byte(56, 2, 1), at_byte(56, 3, 5), kExtendedSpeed2Bits);
}

}  // namespace

void NodeInfo::copy_to(Node& node) const {
  node.guid = guid;
  node.type = type;
  node.port_count = port_count;
  node.vendor_id = vendor_id;
  node.device_id = device_id;
}

NodeInfo decode_node_info(Payload payload) {
  const std::uint64_t type = read_field(payload, at_byte(2, 8));
  return {
      .guid = read_field(payload, at_byte(12, 64)),
      .port_guid = read_field(payload, at_byte(20, 64)),
      .type = type <= static_cast<std::uint64_t>(NodeType::kRouter) ? static_cast<NodeType>(type)
                                                                    : NodeType::kUnknown,
      .port_count = static_cast<PortNumber>(read_field(payload, at_byte(3, 8))),
      .arrival_port = static_cast<PortNumber>(read_field(payload, at_byte(36, 8))),
      .vendor_id = static_cast<std::uint32_t>(read_field(payload, at_byte(37, 24))),
      .device_id = static_cast<std::uint16_t>(read_field(payload, at_byte(30, 16))),
  };
}

std::string decode_node_description(Payload payload) {
  const Payload text = payload.first(std::min<std::size_t>(payload.size(), 64));
  return {text.begin(), std::ranges::find(text, 0)};
}

EndPortInfo decode_end_port_info(Payload port_info) {
  EndPortInfo end{.lid = static_cast<Lid>(read_field(port_info, at_byte(16, 16))),
                  .subnet_manager_lid = static_cast<Lid>(read_field(port_info, at_byte(18, 16)))};
  end.capabilities.mask = static_cast<std::uint32_t>(read_field(port_info, at_byte(20, 32)));
  if ((end.capabilities.mask & kHasCapabilityMask2) != 0) {
    end.capabilities.mask2 = static_cast<std::uint16_t>(read_field(port_info, at_byte(60, 16)));
  }
  return end;
}

LinkStatus decode_link_status(Payload port_info, PortCapabilities capabilities) {
  const std::uint64_t state = read_field(port_info, at_byte(32, 4, 4));
  const std::uint64_t physical = read_field(port_info, at_byte(33, 4));
  if (state == 0) return {};
  if (state == 1 || (physical != kPhysicalLinkUp && physical != kPhysicalErrorRecovery)) {
    return {.state = PortState::kDown};
  }
  // State 5 is Active while the link retrains.
  LinkStatus link{.state = std::min(static_cast<PortState>(state), PortState::kActive)};
  link.width = member_of(read_field(port_info, at_byte(31, 8)), kWidthBits);
  link.enabled_widths =
      static_cast<WidthSet>(members_of(read_field(port_info, at_byte(29, 8)), kWidthBits));
  decode_speeds(port_info, capabilities, link);
  constexpr std::array<std::uint8_t, 16> kDataVls = {0, 1, 2, 4, 8, 15};
  link.operational_vls = kDataVls[read_field(port_info, at_byte(43, 4))];
  return link;
}

void apply_mellanox_port_info(Payload payload, LinkStatus& link) {
  if (link.speed != Speed::kQdr) return;
  if (read_field(payload, at_byte(11, 1, 7)) != 0) link.enabled_speeds |= bit_of(Speed::kFdr10);
  if (read_field(payload, at_byte(15, 1, 7)) != 0) link.speed = Speed::kFdr10;
}

FecLayout decode_fec_layout(Payload port_info_extended) {
  const bool reports_mode = (read_field(port_info_extended, at_byte(0, 32)) & 1U) != 0;
  const std::uint64_t mode = read_field(port_info_extended, at_byte(4, 16));
  if (!reports_mode || mode <= 1) return FecLayout::kPlain;
  return mode == 2 || mode == 4 ? FecLayout::kReedSolomon : FecLayout::kUnknown;
}

}  // namespace ibfabric
