#include "fabric/topology/routes.h"

#include <algorithm>
#include <deque>

namespace ibfabric {

Routes::Routes(const Topology& topology, const std::set<PortKey>& avoided) {
  const Node* local = topology.find(topology.local.guid);
  if (local == nullptr) return;
  reached_from_[{local->guid, local->is_switch() ? PortNumber{0} : topology.local.port}] = {};

  struct Exit {
    PortKey port;
    PortKey peer;
    std::size_t hops;
  };
  std::deque<Exit> usual;
  std::deque<Exit> last_resort;
  const auto add_exits = [&](const Node& node, std::size_t hops) {
    for (const Port& port : node.ports) {
      const PortKey key{node.guid, port.number};
      if (!port.link.physically_up() || (!node.is_switch() && key != topology.local)) continue;
      (avoided.contains(key) ? last_resort : usual).push_back({key, port.peer, hops + 1});
    }
  };
  add_exits(*local, 0);
  while (!usual.empty() || !last_resort.empty()) {
    std::deque<Exit>& exits = usual.empty() ? last_resort : usual;
    const Exit exit = exits.front();
    exits.pop_front();
    const Node* next = topology.find(exit.peer.guid);
    if (next == nullptr) continue;
    const bool first = reached_from_.try_emplace(next->end_port(exit.peer.port), exit.port).second;
    if (first && next->is_switch() && exit.hops < kMaxHops) add_exits(*next, exit.hops);
  }
}

const PortKey* Routes::arrival(PortKey port) const {
  auto found = reached_from_.find({port.guid, 0});
  if (found == reached_from_.end()) found = reached_from_.find(port);
  return found == reached_from_.end() ? nullptr : &found->second;
}

std::vector<PortKey> Routes::exits_towards(PortKey port) const {
  std::vector<PortKey> exits;
  for (const PortKey* exit = arrival(port); exit != nullptr && exit->known();
       exit = arrival(*exit)) {
    exits.push_back(*exit);
  }
  std::reverse(exits.begin(), exits.end());
  return exits;
}

std::optional<Route> Routes::to(PortKey port) const {
  if (!reaches(port)) return std::nullopt;
  Route route;
  for (const PortKey& exit : exits_towards(port)) route.push_back(exit.port);
  return route;
}

}  // namespace ibfabric
