#include "collectors/links/outage_causes.h"

#include <algorithm>
#include <deque>

namespace ibfabric {

std::map<Guid, Guid> find_outage_causes(const FabricSnapshot& snapshot) {
  const Topology& topology = *snapshot.topology;
  const auto borders_reachable_fabric = [&](const Node& node) {
    return std::ranges::any_of(node.ports, [&](const Port& port) {
      const Node* peer = topology.find(port.peer.guid);
      return port.peer == topology.local ||
             (peer != nullptr && peer->is_switch() && snapshot.is_reachable(*peer));
    });
  };
  std::vector<const Node*> lost_switches;
  for (const auto& [guid, node] : topology.nodes) {
    if (node.is_switch() && !snapshot.is_reachable(node)) lost_switches.push_back(&node);
  }

  std::map<Guid, Guid> causes;
  std::deque<const Node*> frontier;
  const auto spread = [&] {
    for (; !frontier.empty(); frontier.pop_front()) {
      const Guid cause = causes[frontier.front()->guid];
      for (const Port& port : frontier.front()->ports) {
        const Node* next = topology.find(port.peer.guid);
        if (next == nullptr || snapshot.is_reachable(*next)) continue;
        if (causes.try_emplace(next->guid, cause).second && next->is_switch()) {
          frontier.push_back(next);
        }
      }
    }
  };
  const auto blame = [&](const Node* node) {
    if (causes.try_emplace(node->guid, node->guid).second) frontier.push_back(node);
  };
  for (const Node* node : lost_switches) {
    if (borders_reachable_fabric(*node)) blame(node);
  }
  spread();
  // What is left has no known link to the rest.
  for (const Node* node : lost_switches) {
    blame(node);
    spread();
  }
  return causes;
}

std::optional<Guid> outage_cause(const std::map<Guid, Guid>& causes, const PortRow& row) {
  for (const PortRow* end : {&row, row.peer}) {
    if (end != nullptr && end->node->is_switch() && causes.contains(end->node->guid))
      return causes.at(end->node->guid);
  }
  return std::nullopt;
}

}  // namespace ibfabric
