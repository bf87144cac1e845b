#include "collectors/links/cabling.h"

#include <algorithm>
#include <deque>
#include <tuple>

#include "collectors/links/node_roles.h"

namespace ibfabric {
namespace {

// ibnetdiscover prints the mapped name when it is given a node name map.
bool is_described_as(const Node& node, const ExpectedNode& expected) {
  return !expected.description.empty() &&
         (trim(node.description) == expected.description || node.name == expected.description);
}

Guid mapped_or_same(const std::map<Guid, Guid>& mapping, Guid guid) {
  const auto found = mapping.find(guid);
  return found == mapping.end() ? guid : found->second;
}

}  // namespace

Cabling::Cabling(const LiveLinks& live, const ExpectedTopology& expected)
    : live_(live), expected_(expected) {
  find_replacements();
}

bool Cabling::is_live(Guid guid) const {
  const Node* node = live_.topology().find(guid);
  return node != nullptr && std::ranges::any_of(node->ports, [&](const Port& port) {
           return live_.up({guid, port.number}) != nullptr;
         });
}

// Many nodes can share a description. One that the plan knows under it has been moved instead, and
// so has the planned node if it is still there under it.
bool Cabling::replaces(const Node& node, Guid planned) const {
  const ExpectedNode& wanted = expected_.nodes.at(planned);
  if (node.guid == planned || node.type != wanted.type || !is_described_as(node, wanted))
    return false;
  if (replaced_.contains(node.guid) || replacement_.contains(planned)) return false;
  const auto own = expected_.nodes.find(node.guid);
  if (own != expected_.nodes.end() && is_described_as(node, own->second)) return false;
  return !is_live(planned) || !is_described_as(*live_.topology().find(planned), wanted);
}

// A replaced switch has neighbours of its own, such as its aggregation node.
void Cabling::find_replacements() {
  std::deque<const Node*> pending;
  for (const auto& [guid, node] : live_.topology().nodes) pending.push_back(&node);
  for (; !pending.empty(); pending.pop_front()) {
    for (const Port& port : pending.front()->ports) {
      const PortKey key{pending.front()->guid, port.number};
      const ExpectedLink* plan = plan_for(key);
      if (plan == nullptr || plan->peer.guid == port.peer.guid || live_.far_end(key) == nullptr)
        continue;
      const Node* peer = live_.topology().find(port.peer.guid);
      if (!replaces(*peer, plan->peer.guid)) continue;
      replaced_[peer->guid] = plan->peer.guid;
      replacement_[plan->peer.guid] = peer->guid;
      pending.push_back(peer);
    }
  }
}

// A node that has been replaced has no place in the plan, wherever it is now.
PortKey Cabling::in_plan(PortKey port) const {
  if (replacement_.contains(port.guid) && !replaced_.contains(port.guid)) return {};
  return {mapped_or_same(replaced_, port.guid), port.port};
}

PortKey Cabling::on_fabric(PortKey planned) const {
  return {mapped_or_same(replacement_, planned.guid), planned.port};
}

const ExpectedLink* Cabling::plan_for(PortKey port) const {
  const auto found = expected_.links.find(in_plan(port));
  return found == expected_.links.end() ? nullptr : &found->second;
}

const ExpectedLink* Cabling::planned_link(PortKey port, PortKey peer) const {
  const ExpectedLink* plan = plan_for(port);
  return plan != nullptr && plan->peer == in_plan(peer) ? plan : nullptr;
}

CablingMismatch Cabling::mismatch(MismatchKind kind, PortKey port, PortKey planned_peer) const {
  CablingMismatch result{live_.labels(port), kind, on_fabric(planned_peer)};
  if (live_.topology().find(port.guid) == nullptr) {
    result.port.name = expected_.nodes.at(port.guid).description;
  }
  if (const Node* node = live_.topology().find(result.expected.guid)) {
    result.expected_name = node->name;
  } else if (planned_peer.known()) {
    result.expected_name = expected_.nodes.at(planned_peer.guid).description;
  }
  return result;
}

bool Cabling::covers(PortKey port, PortKey peer) const {
  const auto node = expected_.nodes.find(in_plan(port).guid);
  if (node == expected_.nodes.end()) return false;
  const Coverage coverage = node->second.coverage;
  const Node* far_node = live_.topology().find(peer.guid);
  return coverage == Coverage::kAll || plan_for(port) != nullptr ||
         expected_.nodes.contains(in_plan(peer).guid) ||
         (coverage == Coverage::kHosts && (far_node == nullptr || is_host_adapter(*far_node)));
}

// Each at the end that has a plan, else at the switch, else at the lower port.
void Cabling::add_unplanned(std::vector<CablingMismatch>& found) const {
  const auto rank = [&](PortKey end) {
    return std::tuple(plan_for(end) == nullptr, !live_.topology().find(end.guid)->is_switch(), end);
  };
  live_.visit_up_ports([&](PortKey key, const Port& port) {
    if (planned_link(key, port.peer) != nullptr || live_.far_end(key) == nullptr ||
        rank(port.peer) < rank(key))
      return;
    if (!covers(key, port.peer) && !covers(port.peer, key)) return;
    if (expected_.unsure.contains(key) || expected_.unsure.contains(port.peer)) return;
    const ExpectedLink* plan = plan_for(key);
    found.push_back(plan != nullptr ? mismatch(MismatchKind::kMiscabled, key, plan->peer)
                                    : mismatch(MismatchKind::kExtra, key, {}));
  });
}

// Each at the end that is there, else at the switch, else at the lower port. A link with an end
// that leads elsewhere is already listed as miscabled.
void Cabling::add_missing(std::vector<CablingMismatch>& found) const {
  const auto is_taken = [&](PortKey planned) {
    const PortKey port = on_fabric(planned);
    return in_plan(port) == planned && live_.may_be_cabled(port);
  };
  const auto rank = [&](PortKey planned) {
    return std::tuple(!is_live(on_fabric(planned).guid),
                      expected_.nodes.at(planned.guid).type != NodeType::kSwitch, planned);
  };
  for (const auto& [end, link] : expected_.links) {
    if (is_taken(end) || is_taken(link.peer) || rank(link.peer) < rank(end)) continue;
    found.push_back(mismatch(MismatchKind::kMissing, on_fabric(end), link.peer));
  }
}

std::vector<CablingMismatch> Cabling::mismatches() const {
  std::vector<CablingMismatch> found;
  // With its own link down, this host knows nothing of the others.
  if (!is_live(live_.topology().local.guid)) return found;
  add_unplanned(found);
  add_missing(found);
  std::ranges::stable_sort(found, {}, [](const CablingMismatch& entry) { return entry.port.key; });
  return found;
}

}  // namespace ibfabric
