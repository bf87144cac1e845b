#include <infiniband/mad.h>

#include <algorithm>
#include <bit>

#include "tests/model/agents.h"

namespace ibfabric::model {
namespace {

constexpr std::uint32_t kMellanox = 0x02C9;

bool holds(unsigned set, Speed speed) { return (set & bit_of(speed)) != 0; }

std::uint32_t width_code(unsigned widths) {
  std::uint32_t code = 0;
  for (const auto& [width, bit] :
       {std::pair{Width::k1x, 1U}, std::pair{Width::k4x, 2U}, std::pair{Width::k8x, 4U},
        std::pair{Width::k12x, 8U}, std::pair{Width::k2x, 16U}}) {
    if ((widths & bit_of(width)) != 0) code |= bit;
  }
  return code;
}

// Every speed above DDR shows as QDR in the oldest field.
std::uint32_t base_speed_code(unsigned speeds) {
  return (holds(speeds, Speed::kSdr) ? 1 : 0) | (holds(speeds, Speed::kDdr) ? 2 : 0) |
         (speeds >= bit_of(Speed::kQdr) ? 4 : 0);
}

std::uint32_t extended_speed_code(unsigned speeds) {
  return (holds(speeds, Speed::kFdr) ? 1 : 0) | (holds(speeds, Speed::kEdr) ? 2 : 0) |
         (holds(speeds, Speed::kHdr) ? 4 : 0) | (speeds >= bit_of(Speed::kNdr) ? 8 : 0);
}

void write_node_info(std::uint8_t* out, const ModelNode& node, PortNumber arrival) {
  mad_set_field(out, 0, IB_NODE_BASE_VERS_F, 1);
  mad_set_field(out, 0, IB_NODE_CLASS_VERS_F, 1);
  mad_set_field(out, 0, IB_NODE_TYPE_F, static_cast<std::uint32_t>(node.type));
  mad_set_field(out, 0, IB_NODE_NPORTS_F, node.port_count());
  mad_set_field64(out, 0, IB_NODE_SYSTEM_GUID_F, node.guid + 0xF);
  mad_set_field64(out, 0, IB_NODE_GUID_F, node.guid);
  mad_set_field64(out, 0, IB_NODE_PORT_GUID_F, node.port_guid(arrival));
  mad_set_field(out, 0, IB_NODE_DEVID_F, node.device_id());
  mad_set_field(out, 0, IB_NODE_LOCAL_PORT_F, arrival);
  mad_set_field(out, 0, IB_NODE_VENDORID_F, kMellanox);
}

void write_link(std::uint8_t* out, const LinkStatus& link) {
  const unsigned speed = bit_of(link.speed);
  mad_set_field(out, 0, IB_PORT_STATE_F, static_cast<std::uint32_t>(link.state));
  mad_set_field(out, 0, IB_PORT_PHYS_STATE_F, link.physically_up() ? 5 : 2);
  mad_set_field(out, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, width_code(bit_of(link.width)));
  mad_set_field(out, 0, IB_PORT_LINK_WIDTH_ENABLED_F, width_code(link.enabled_widths));
  mad_set_field(out, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, width_code(link.enabled_widths));
  mad_set_field(out, 0, IB_PORT_LINK_SPEED_ACTIVE_F, base_speed_code(speed));
  mad_set_field(out, 0, IB_PORT_LINK_SPEED_ENABLED_F, base_speed_code(link.enabled_speeds));
  mad_set_field(out, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, base_speed_code(link.enabled_speeds));
  mad_set_field(out, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended_speed_code(speed));
  for (const MAD_FIELDS field :
       {IB_PORT_LINK_SPEED_EXT_ENABLED_F, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F}) {
    mad_set_field(out, 0, field, extended_speed_code(link.enabled_speeds));
  }
  // Older libibmad has no fields for LinkSpeedExt2: active, supported and enabled share a byte.
  if (link.speed == Speed::kXdr) out[56] |= 0x20;
  if (holds(link.enabled_speeds, Speed::kXdr)) out[56] |= 0x09;
  const unsigned lanes = link.operational_vls;
  mad_set_field(out, 0, IB_PORT_OPER_VLS_F, lanes == 15 ? 5 : std::bit_width(lanes));
}

void write_port_info(std::uint8_t* out, const ModelNode& node, PortNumber number,
                     PortNumber arrival, Lid manager_lid) {
  write_link(out, node.ports[number].link);
  mad_set_field(out, 0, IB_PORT_LOCAL_PORT_F, arrival);
  if (node.end_port(number) != number) return;
  mad_set_field(out, 0, IB_PORT_LID_F, node.ports[number].lid);
  mad_set_field(out, 0, IB_PORT_SMLID_F, manager_lid);
  mad_set_field(out, 0, IB_PORT_CAPMASK_F, node.capabilities(number).mask);
  mad_set_field(out, 0, IB_PORT_CAPMASK2_F, node.capabilities(number).mask2);
}

void write_port_extensions(std::uint8_t* out, SubnetAttribute attribute, const ModelPort& port) {
  if (attribute == SubnetAttribute::kPortInfoExtended) {
    mad_set_field(out, 0, IB_PORT_EXT_CAPMASK_F, 1);
    mad_set_field(out, 0, IB_PORT_EXT_FEC_MODE_ACTIVE_F, port.fec_mode);
    return;
  }
  const std::uint32_t enabled = holds(port.link.enabled_speeds, Speed::kFdr10) ? 1 : 0;
  mad_set_field(out, 0, IB_MLNX_EXT_PORT_LINK_SPEED_SUPPORTED_F, enabled);
  mad_set_field(out, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ENABLED_F, enabled);
  mad_set_field(out, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F,
                port.link.speed == Speed::kFdr10 ? 1 : 0);
}

std::uint16_t write_lane_map(std::uint8_t* out, const ModelNode& node, PortNumber arrival,
                             std::uint32_t modifier) {
  if (!node.maps_service_levels) return status::kUnsupported;
  const auto in = static_cast<PortNumber>(node.is_switch() ? modifier >> 8 : 0);
  const auto exit = static_cast<PortNumber>(node.is_switch() ? modifier : arrival);
  if (std::max(in, exit) > node.port_count() || (exit == 0 && !node.enhanced_port0)) {
    return status::kInvalidValue;
  }
  const Sl2vlMap map = node.sl2vl(in, exit);
  for (std::size_t level = 0; level < map.size(); level += 2) {
    out[level / 2] = static_cast<std::uint8_t>(map[level] << 4 | map[level + 1]);
  }
  return status::kOk;
}

std::uint16_t write_manager(std::uint8_t* out, const ModelNode& node, PortNumber arrival,
                            Instant now) {
  const std::optional<SubnetManager>& manager = node.ports[node.end_port(arrival)].manager;
  if (!manager) return status::kUnsupported;
  mad_set_field64(out, 0, IB_SMINFO_GUID_F, node.port_guid(arrival));
  mad_set_field(out, 0, IB_SMINFO_ACT_F,
                static_cast<std::uint32_t>(to_millis(now - manager->started) / 100));
  mad_set_field(out, 0, IB_SMINFO_PRIO_F, manager->priority);
  mad_set_field(out, 0, IB_SMINFO_STATE_F, static_cast<std::uint32_t>(manager->state));
  return status::kOk;
}

}  // namespace

PortCapabilities ModelNode::capabilities(PortNumber number) const {
  // Extended speeds, CapabilityMask2 and, in that, PortInfoExtended, 2x, HDR, NDR and XDR.
  PortCapabilities result{0xC000, 0x1C32};
  if (ports[end_port(number)].manager) result.mask |= 0x2;
  if (maps_service_levels) result.mask |= 0x40;
  if (nvidia) result.mask |= 1U << 20;
  return result;
}

Route directed_route(Mad request) {
  std::array<std::uint8_t, IB_SUBNET_PATH_HOPS_MAX> path{};
  mad_get_array(request.bytes.data(), 0, IB_DRSMP_PATH_F, path.data());
  const std::uint32_t hops = mad_get_field(request.bytes.data(), 0, IB_DRSMP_HOPCNT_F);
  return {path.begin() + 1, path.begin() + 1 + std::min<std::size_t>(hops, kMaxHops)};
}

std::optional<Mad> answer_subnet(const ModelNode& node, PortNumber arrival, Mad request,
                                 Lid manager_lid, Instant now) {
  void* header = request.bytes.data();
  if (node.m_key != 0 && mad_get_field64(header, 0, IB_MAD_MKEY_F) != node.m_key) return {};
  const auto attribute = static_cast<SubnetAttribute>(mad_get_field(header, 0, IB_MAD_ATTRID_F));
  const std::uint32_t modifier = mad_get_field(header, 0, IB_MAD_ATTRMOD_F);
  auto number = static_cast<PortNumber>(modifier);
  if (number == 0 && !node.is_switch()) number = arrival;

  Mad reply = reply_to(request);
  std::uint8_t* out = &reply.bytes[IB_SMP_DATA_OFFS];
  std::uint16_t result = status::kOk;
  switch (attribute) {
    case SubnetAttribute::kNodeDescription:
      std::copy_n(node.description.begin(), std::min<std::size_t>(node.description.size(), 64),
                  out);
      break;
    case SubnetAttribute::kNodeInfo:
      write_node_info(out, node, arrival);
      break;
    case SubnetAttribute::kSwitchInfo:
      mad_set_field(out, 0, IB_SW_ENHANCED_PORT0_F, node.enhanced_port0 ? 1 : 0);
      if (!node.is_switch()) result = status::kUnsupported;
      break;
    case SubnetAttribute::kPortInfo:
      if (number > node.port_count()) return reply_to(request, status::kInvalidValue);
      if (node.ports[number].port_info_lost) return {};
      write_port_info(out, node, number, arrival, manager_lid);
      break;
    case SubnetAttribute::kPortInfoExtended:
    case SubnetAttribute::kMellanoxPortInfo:
      if (number > node.port_count()) return reply_to(request, status::kInvalidValue);
      write_port_extensions(out, attribute, node.ports[number]);
      break;
    case SubnetAttribute::kSlToVlTable:
      result = write_lane_map(out, node, arrival, modifier);
      break;
    case SubnetAttribute::kSmInfo:
      result = write_manager(out, node, arrival, now);
      break;
    default:
      result = status::kUnsupported;
  }
  return result == status::kOk ? reply : reply_to(request, result);
}

}  // namespace ibfabric::model
