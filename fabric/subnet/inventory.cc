#include "fabric/subnet/inventory.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace ibfabric {

const Routes& Inventory::routes() {
  if (!routes_) routes_.emplace(topology_, avoided_exits_);
  return *routes_;
}

void Inventory::restore(Topology topology, UnixMillis saved) {
  topology_ = std::move(topology);
  last_settled_ = saved;
  routes_.reset();
}

std::vector<PortKey> Inventory::merge_discovery(const Topology& found) {
  if (topology_.local != found.local) {
    topology_.local = found.local;
    routes_.reset();
    published_.reset();
  }
  std::vector<PortKey> unclear;
  for (const auto& [guid, node] : found.nodes) {
    observe_node({guid, 0, node.type, node.port_count, 0, node.vendor_id, node.device_id},
                 node.description);
  }
  // Cables first, so that events name the right peers.
  for (const auto& [guid, node] : found.nodes) {
    for (const Port& port : node.ports) {
      const PortKey key{guid, port.number};
      if (found.find(port.peer.guid) != nullptr && !fresher_than_discovery_.contains(key) &&
          !fresher_than_discovery_.contains(port.peer)) {
        set_cable(key, port.peer);
      }
    }
  }
  for (const auto& [guid, node] : found.nodes) merge_node(node, unclear);
  fresher_than_discovery_.clear();
  return unclear;
}

void Inventory::merge_node(const Node& found, std::vector<PortKey>& unclear) {
  Node& node = topology_.nodes[found.guid];
  for (const Port& port : found.ports) {
    const PortKey key{found.guid, port.number};
    if (fresher_than_discovery_.contains(key)) continue;
    if (port.link.state == PortState::kUnknown) {
      if (node.find(port.number) != nullptr) unclear.push_back(key);
      continue;
    }
    set_link(key, port.link);
    if (fresher_than_discovery_.contains(found.end_port(port.number))) continue;
    // Port 0's answer was lost if a switch shows no capabilities at all.
    if (!found.is_switch() || port.lid != 0 || port.capabilities.mask != 0) {
      set_end_port(node, port.number, port);
    }
  }
  node.ports.shrink_to_fit();
}

void Inventory::observe_node(const NodeInfo& info, const std::string& description) {
  Node& node = topology_.nodes[info.guid];
  const auto summary = [&] {
    return std::tuple(node.guid, node.type, node.port_count, node.description);
  };
  const auto before = summary();
  info.copy_to(node);
  // A lost reply leaves it empty.
  if (!description.empty()) node.description = description;
  if (summary() != before) published_.reset();
}

void Inventory::observe_end_port(PortKey port, Guid port_guid, const EndPortInfo& end) {
  const auto node = topology_.nodes.find(port.guid);
  if (node == topology_.nodes.end()) return;
  fresher_than_discovery_.insert(node->second.end_port(port.port));
  set_end_port(node->second, port.port,
               {.lid = end.lid, .port_guid = port_guid, .capabilities = end.capabilities});
}

void Inventory::set_end_port(Node& node, PortNumber number, const Port& end) {
  const auto address = [](auto& port) {
    return std::tie(port.lid, port.port_guid, port.capabilities);
  };
  if (const Port* port = node.find(number); port != nullptr && address(*port) == address(end)) {
    return;
  }
  for (Port& port : node.ports) {
    if ((!node.is_switch() && port.number != number) || address(port) == address(end)) continue;
    address(port) = address(end);
    published_.reset();
  }
}

void Inventory::observe_link(PortKey port, const LinkStatus& link) {
  if (topology_.find(port.guid) == nullptr || link.state == PortState::kUnknown) return;
  set_link(port, link);
  fresher_than_discovery_.insert(port);
  if (const Port* known = topology_.find(port); known != nullptr && !link.physically_up()) {
    const Port* peer = topology_.find(known->peer);
    if (peer != nullptr && peer->peer == port) fresher_than_discovery_.insert(known->peer);
  }
}

void Inventory::set_link(PortKey key, const LinkStatus& link) {
  Node& node = topology_.nodes[key.guid];
  const Port* known = node.find(key.port);
  if (known != nullptr && known->link == link) return;
  if (!link.physically_up()) {
    if (known == nullptr) return;
    if (known->link.state == PortState::kUnknown && !known->peer.known()) {
      node.ports.erase(node.ports.begin() + (known - node.ports.data()));
      published_.reset();
      return;
    }
  }
  Port& port = node.find_or_add(key.port);
  const PortState before = std::exchange(port.link, link).state;
  Port* peer = topology_.find(port.peer);
  if (peer != nullptr && peer->peer != key) peer = nullptr;
  published_.reset();
  if ((before >= PortState::kInit) == link.physically_up()) return;

  note_change(key, port.peer);
  if (!link.physically_up()) {
    if (peer != nullptr) peer->link = link;
    if (before != PortState::kUnknown) add_event(EventKind::kLinkDown, key, port.peer);
  } else if (before == PortState::kDown && (peer == nullptr || peer->link.physically_up())) {
    add_event(EventKind::kLinkUp, key, port.peer);
  }
}

void Inventory::observe_cable(PortKey one, PortKey other) {
  if (topology_.find(one.guid) != nullptr && topology_.find(other.guid) != nullptr) {
    set_cable(one, other);
  }
}

void Inventory::observe_crossing(PortKey exit, bool answered) {
  const bool changed =
      answered ? avoided_exits_.erase(exit) != 0 : avoided_exits_.insert(exit).second;
  if (!changed) return;
  routes_.reset();
  ++routing_version_;
}

void Inventory::set_cable(PortKey one, PortKey other) {
  if (one.port == 0 || other.port == 0) return;
  set_peer(one, other);
  set_peer(other, one);
}

void Inventory::set_peer(PortKey key, PortKey peer) {
  const PortKey former = std::exchange(topology_.nodes[key.guid].find_or_add(key.port).peer, peer);
  if (former == peer) return;
  note_change(key, peer);
  if (!former.known()) return;
  note_change(key, former);
  add_event(EventKind::kPeerChanged, key, peer);
  // Until it is seen again, nothing leads to the port that was here before.
  if (Port* displaced = topology_.find(former); displaced != nullptr && displaced->peer == key) {
    displaced->link = {.state = PortState::kDown};
  }
}

bool Inventory::adopt_port(PortKey port, std::string_view node_name) {
  if (topology_.find(port) != nullptr) return true;
  Node& node = topology_.nodes[port.guid];
  if (node.type != NodeType::kUnknown) return false;
  node.guid = port.guid;
  node.description = node_name;
  node.find_or_add(port.port);
  published_.reset();
  return true;
}

void Inventory::note_change(PortKey port, PortKey peer) {
  published_.reset();
  const auto relays = [&](PortKey end) {
    const Node* node = topology_.find(end.guid);
    return node != nullptr && (node->is_switch() || end == topology_.local);
  };
  if (relays(port) && relays(peer)) {
    routes_.reset();
    ++routing_version_;
  } else {
    end_ports_changed_ = true;
  }
}

void Inventory::add_event(EventKind kind, PortKey port, PortKey peer) {
  events_.push_back({kind, port, peer, std::min(last_settled_, now_), now_});
}

void Inventory::mark_cut_off_ports() {
  const Routes& known_routes = routes();
  for (auto& [guid, node] : topology_.nodes) {
    const bool switch_reached = node.is_switch() && known_routes.reaches({guid, 0});
    for (Port& port : node.ports) {
      const bool up = port.link.state == PortState::kUnknown ||
                      (port.link.physically_up() &&
                       (switch_reached || known_routes.reaches({guid, port.number})));
      if (up == (port.down_since == 0)) continue;
      port.down_since = up ? 0 : now_;
      published_.reset();
    }
  }
}

bool Inventory::settle(Duration retention, const std::function<UnixMillis(PortKey)>& last_read) {
  if (std::exchange(end_ports_changed_, false)) routes_.reset();
  if (!published_) mark_cut_off_ports();
  last_settled_ = now_;

  const UnixMillis oldest = now_ - to_millis(retention);
  std::size_t removed = 0;
  for (auto entry = topology_.nodes.begin(); entry != topology_.nodes.end();) {
    Node& node = entry->second;
    removed += std::erase_if(node.ports, [&](const Port& port) {
      if (node.type == NodeType::kUnknown) return last_read({node.guid, port.number}) < oldest;
      return port.down_since != 0 && port.down_since < oldest;
    });
    const bool gone = node.ports.empty() && entry->first != topology_.local.guid;
    entry = gone ? topology_.nodes.erase(entry) : std::next(entry);
  }
  if (removed != 0) {
    std::erase_if(avoided_exits_, [&](PortKey exit) { return topology_.find(exit) == nullptr; });
    published_.reset();
    routes_.reset();
  }
  return removed != 0;
}

std::shared_ptr<const Topology> Inventory::publish(const NodeNames& names) {
  if (published_) return published_;
  auto copy = std::make_shared<Topology>(topology_);
  for (auto& [guid, node] : copy->nodes) {
    const auto mapped = names.find(guid);
    node.name = mapped != names.end() ? mapped->second : node.description;
    for (Port& port : node.ports) {
      if (port.down_since != 0) port.link = {.state = PortState::kDown};
    }
  }
  published_ = std::move(copy);
  return published_;
}

}  // namespace ibfabric
