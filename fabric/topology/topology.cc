#include "fabric/topology/topology.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

namespace ibfabric {
namespace {

Port decode_port(Guid node, const Message& in) {
  return {.number = in.number<PortNumber>(1),
          .link = {in.enumerator(2, PortState::kActive), in.enumerator(3, Width::k12x),
                   in.enumerator(4, Speed::kXdr), in.number<WidthSet>(5), in.number<SpeedSet>(6),
                   in.number<std::uint8_t>(7, 15)},
          .lid = in.number<Lid>(8),
          .port_guid = in.number(9) ^ node,
          .capabilities = {in.number<std::uint32_t>(10), in.number<std::uint16_t>(11)},
          .peer = {in.number(12), in.number<PortNumber>(13)},
          .down_since = in.number(14, kLatestUnixMillis)};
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

std::vector<PortKey> Topology::keys_served_by(PortKey end_port) const {
  std::vector<PortKey> keys;
  for (const Port& port : served_by(end_port)) keys.push_back({end_port.guid, port.number});
  return keys;
}

void Topology::encode(MessageWriter& out) const {
  out.numbers(local.guid, local.port);
  for (const auto& [guid, node] : nodes) {
    MessageWriter entry(out, 3);
    entry.numbers(guid, node.type, node.port_count, node.vendor_id, node.device_id);
    entry.text(6, node.description);
    for (const Port& port : node.ports) {
      const LinkStatus& link = port.link;
      MessageWriter(entry, 7).numbers(
          port.number, link.state, link.width, link.speed, link.enabled_widths, link.enabled_speeds,
          link.operational_vls, port.lid, port.port_guid ^ guid, port.capabilities.mask,
          port.capabilities.mask2, port.peer.guid, port.peer.port, port.down_since);
    }
  }
}

Topology Topology::decode(const Message& in) {
  Topology topology{.local = {in.number(1), in.number<PortNumber>(2)}};
  in.for_each(3, [&](const Message& entry) {
    Node& node = topology.nodes[entry.number(1)];
    node = {entry.number(1), entry.enumerator(2, NodeType::kRouter), entry.number<PortNumber>(3),
            entry.number<std::uint32_t>(4), entry.number<std::uint16_t>(5)};
    node.name = node.description = entry.text(6);
    entry.for_each(7, [&](const Message& fields) {
      const Port port = decode_port(node.guid, fields);
      node.find_or_add(port.number) = port;
    });
  });
  return topology;
}

}  // namespace ibfabric
