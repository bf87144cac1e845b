#include "fabric/topology/topology.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

namespace ibfabric {
namespace {

template <class Enum>
Enum decode_enum(Decoder& in, Enum highest) {
  return static_cast<Enum>(in.number(static_cast<std::underlying_type_t<Enum>>(highest)));
}

void encode_port(const Port& port, Guid node, Encoder& out) {
  const LinkStatus& link = port.link;
  // A port GUID is its node's, or close to it.
  for (const std::uint64_t value : std::initializer_list<std::uint64_t>{
           port.number, static_cast<std::uint64_t>(link.state),
           static_cast<std::uint64_t>(link.width), static_cast<std::uint64_t>(link.speed),
           link.enabled_widths, link.enabled_speeds, link.operational_vls, port.lid,
           port.port_guid ^ node, port.capabilities.mask, port.capabilities.mask2, port.peer.guid,
           port.peer.port, static_cast<std::uint64_t>(port.down_since)}) {
    out.number(value);
  }
}

Port decode_port(Guid node, Decoder& in) {
  Port port;
  port.number = in.number<PortNumber>();
  port.link.state = decode_enum(in, PortState::kActive);
  port.link.width = decode_enum(in, Width::k12x);
  port.link.speed = decode_enum(in, Speed::kXdr);
  port.link.enabled_widths = in.number<WidthSet>();
  port.link.enabled_speeds = in.number<SpeedSet>();
  port.link.operational_vls = in.number<std::uint8_t>(15);
  port.lid = in.number<Lid>();
  port.port_guid = in.number() ^ node;
  port.capabilities.mask = in.number<std::uint32_t>();
  port.capabilities.mask2 = in.number<std::uint16_t>();
  port.peer.guid = in.number();
  port.peer.port = in.number<PortNumber>();
  port.down_since = in.number(kLatestUnixMillis);
  return port;
}

}  // namespace

std::string_view name_of(NodeType type) {
  constexpr std::array<std::string_view, 4> kNames = {"unknown", "adapter", "switch", "router"};
  return kNames[static_cast<std::size_t>(type)];
}

std::string_view name_of(PortState state) {
  constexpr std::array<std::string_view, 5> kNames = {"unknown", "down", "init", "armed", "active"};
  return kNames[static_cast<std::size_t>(state)];
}

const Port* Node::find(PortNumber number) const {
  const auto port = std::ranges::lower_bound(ports, number, {}, &Port::number);
  return port != ports.end() && port->number == number ? &*port : nullptr;
}

Port* Node::find(PortNumber number) { return const_cast<Port*>(std::as_const(*this).find(number)); }

Port& Node::find_or_add(PortNumber number) {
  if (Port* port = find(number)) return *port;
  return *ports.insert(std::ranges::lower_bound(ports, number, {}, &Port::number), Port{number});
}

const Node* Topology::find(Guid guid) const {
  const auto node = nodes.find(guid);
  return node == nodes.end() ? nullptr : &node->second;
}

const Port* Topology::find(PortKey key) const {
  const Node* node = find(key.guid);
  return node == nullptr ? nullptr : node->find(key.port);
}

Port* Topology::find(PortKey key) { return const_cast<Port*>(std::as_const(*this).find(key)); }

std::span<const Port> Topology::served_by(PortKey end_port) const {
  const Node* node = find(end_port.guid);
  if (node != nullptr && end_port.port == 0) return node->ports;
  const Port* port = node != nullptr ? node->find(end_port.port) : nullptr;
  return {port, port != nullptr ? 1U : 0U};
}

void Topology::encode(Encoder& out) const {
  out.number(local.guid);
  out.number(local.port);
  out.number(nodes.size());
  for (const auto& [guid, node] : nodes) {
    out.number(guid);
    out.number(static_cast<std::uint64_t>(node.type));
    out.number(node.port_count);
    out.number(node.enhanced_port0 ? 1 : 0);
    out.number(node.vendor_id);
    out.number(node.device_id);
    out.text(node.description);
    out.number(node.ports.size());
    for (const Port& port : node.ports) encode_port(port, guid, out);
  }
}

Topology Topology::decode(Decoder& in) {
  Topology topology;
  topology.local.guid = in.number();
  topology.local.port = in.number<PortNumber>();
  for (std::size_t nodes_left = in.count(); nodes_left > 0; --nodes_left) {
    const Guid guid = in.number();
    Node& node = topology.nodes[guid];
    node.guid = guid;
    node.type = decode_enum(in, NodeType::kRouter);
    node.port_count = in.number<PortNumber>();
    node.enhanced_port0 = in.number<bool>();
    node.vendor_id = in.number<std::uint32_t>();
    node.device_id = in.number<std::uint16_t>();
    node.description = in.text();
    node.name = node.description;
    for (auto ports_left = in.number<PortNumber>(); ports_left > 0; --ports_left) {
      const Port port = decode_port(guid, in);
      node.find_or_add(port.number) = port;
    }
  }
  return topology;
}

}  // namespace ibfabric
