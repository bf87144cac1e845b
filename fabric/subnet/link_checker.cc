#include "fabric/subnet/link_checker.h"

#include <algorithm>

namespace ibfabric {
namespace {

constexpr double kRechecksPerSecond = 20;
constexpr double kFewestRechecksPerSweep = 16;
constexpr int kMostRouteRepairs = 4;
// A discovery is cheaper than checking more links than this, or than a tenth of the nodes.
constexpr std::size_t kFewestChecksWorthADiscovery = 100;
constexpr std::uint32_t kMellanoxVendor = 0x0002C9;
constexpr std::uint32_t kBullVendor = 0x00119F;

}  // namespace

void LinkChecker::check(PortKey port) {
  // Resolved to its near end when its turn comes, as routes may change before then.
  if (!port.known()) return;
  enqueue(Step::kNearEnd, port);
  const std::size_t nodes = inventory_.topology().nodes.size();
  if (queues_[0].size() > std::max(kFewestChecksWorthADiscovery, nodes / 10)) {
    wants_discovery_ = true;
  }
}

void LinkChecker::enqueue(Step step, PortKey port) {
  if (queued_.insert_or_assign({step, port}, pipeline_.now()).second) {
    queues_[static_cast<std::size_t>(step)].push_back(port);
  }
}

void LinkChecker::discovery_ended(const Topology& found, Instant began) {
  for (const Step step : {Step::kNearEnd, Step::kFarEnd}) {
    std::erase_if(queues_[static_cast<std::size_t>(step)], [&](PortKey port) {
      const Port* seen = found.find(port);
      const bool answered = seen != nullptr && seen->peer.known();
      return answered && queued_.at({step, port}) < began && queued_.erase({step, port}) != 0;
    });
  }
  for (const auto& [key, agent] : agents_.all()) {
    if (agent.silent_since < began && !found.served_by(key).empty())
      agents_.note_smp(key, true, began);
  }
}

void LinkChecker::recheck_troubled_links() {
  if (!queues_[static_cast<std::size_t>(Step::kRecheck)].empty()) return;
  const Topology& topology = inventory_.topology();
  std::set<PortKey> troubled;
  const auto add = [&](PortKey port) {
    if (const auto near = near_end(port)) troubled.insert(*near);
  };
  for (const auto& [guid, node] : topology.nodes) {
    for (const Port& port : node.ports) {
      if (!port.link.active() || !port.peer.known() || !is_unicast(port.lid)) {
        add({guid, port.number});
      }
    }
  }
  for (const auto& [key, agent] : agents_.all()) {
    if (!agent.silent) continue;
    for (const Port& port : topology.served_by(key)) add(port.peer);
  }
  for (const PortKey exit : inventory_.avoided_exits()) add(exit);
  // An adapter whose link drops falls silent, which is sign enough.
  for (const PortKey port : std::exchange(uncounted_drops_, {})) {
    const auto is_switch = [&](Guid guid) {
      return topology.find(guid) != nullptr && topology.find(guid)->is_switch();
    };
    const Port* known = topology.find(port);
    if (known != nullptr && is_switch(port.guid) && is_switch(known->peer.guid)) add(port);
  }
  const auto budget = static_cast<std::size_t>(
      std::max(kFewestRechecksPerSweep, kRechecksPerSecond * to_seconds(options_.sweep_interval)));
  auto next = troubled.upper_bound(last_rechecked_);
  for (std::size_t left = std::min(budget, troubled.size()); left > 0; --left, ++next) {
    if (next == troubled.end()) next = troubled.begin();
    enqueue(Step::kRecheck, last_rechecked_ = *next);
  }
}

void LinkChecker::start_due_work() {
  for (Task<>& worker : workers_) {
    if (!queued_.empty() && worker.done()) worker = work();
  }
}

void LinkChecker::cancel() {
  workers_ = {};
  urgent_checks_ = 0;
}

Task<> LinkChecker::work() {
  while (!queued_.empty()) {
    auto& queue = *std::ranges::find_if(queues_, [](const auto& q) { return !q.empty(); });
    const auto step = static_cast<Step>(&queue - queues_.data());
    const std::optional<PortKey> near = near_end(queue.front());
    queued_.erase({step, queue.front()});
    queue.pop_front();
    if (!near) continue;

    const int urgency = step == Step::kRecheck ? 0 : 1;
    urgent_checks_ += urgency;
    ++checks_;
    const bool is_up = co_await check_near_end(*near);
    if (is_up && step == Step::kNearEnd) {
      enqueue(Step::kFarEnd, *near);
    } else if (is_up) {
      co_await check_far_end(*near);
    }
    urgent_checks_ -= urgency;
  }
}

// The end that can be asked without crossing the link itself.
std::optional<PortKey> LinkChecker::near_end(PortKey port) {
  const Topology& topology = inventory_.topology();
  const Port* known = topology.find(port);
  if (known == nullptr) return std::nullopt;
  for (const auto& [end, other] : {std::pair(port, known->peer), std::pair(known->peer, port)}) {
    const Node* node = topology.find(end.guid);
    if (node == nullptr || (!node->is_switch() && end != topology.local)) continue;
    const bool unreachable = agents_[node->end_port(end.port)].is_unreachable();
    const Routes& routes = inventory_.routes();
    if (!routes.reaches(end) || (unreachable && end.guid != topology.local.guid)) continue;
    const std::vector<PortKey> exits = routes.exits_towards(end);
    if (exits.empty() || exits.back() != other) return end;
  }
  return std::nullopt;
}

// Returns whether the link is physically up.
Task<bool> LinkChecker::check_near_end(PortKey port) {
  for (int repairs = 0; repairs < kMostRouteRepairs; ++repairs) {
    const std::optional<bool> is_up = co_await read_near_end(port);
    if (is_up) co_return *is_up;
    const bool rerouted = co_await repair_route(port);
    if (!rerouted) break;
  }
  co_return false;
}

// Nothing if the known route does not lead to the port's node.
Task<std::optional<bool>> LinkChecker::read_near_end(PortKey port) {
  const std::optional<Route> route = inventory_.routes().to(port);
  if (!route) co_return std::nullopt;
  const Reply reply = co_await ask(SubnetAttribute::kNodeInfo, 0, *route);
  const NodeInfo node = decode_node_info(reply.mad.payload());
  if (!reply.ok() || !node.serves(port)) co_return std::nullopt;
  co_return co_await read_port(*route, node, port.port);
}

// Follows the route hop by hop, up to the link that is not as it was.
Task<bool> LinkChecker::repair_route(PortKey port) {
  const std::uint64_t version = inventory_.routing_version();
  const std::vector<PortKey> exits = inventory_.routes().exits_towards(port);
  for (const PortKey& exit : exits) {
    const std::optional<bool> is_up = co_await read_near_end(exit);
    if (!is_up) break;
    if (*is_up) co_await check_far_end(exit);
    if (inventory_.routing_version() != version) break;
  }
  co_return inventory_.routing_version() != version;
}

Task<> LinkChecker::check_far_end(PortKey near) {
  std::optional<Route> route = inventory_.routes().to(near);
  if (!route || route->size() == kMaxHops) co_return;
  route->push_back(near.port);
  const Port* known = inventory_.topology().find(near);
  const PortKey former = known != nullptr ? known->peer : PortKey{};
  // A hung switch has many links, and each try takes a whole timeout.
  if (const Agent& agent = agents_[{former.guid, 0}];
      agent.is_unreachable() && agent.last_lost_smp > pipeline_.now() - options_.sweep_interval) {
    co_return note_far_end(near, {}, false);
  }
  const Reply info = co_await ask(SubnetAttribute::kNodeInfo, 0, *route);
  const NodeInfo node = decode_node_info(info.mad.payload());
  if (info.outcome == Outcome::kTimeout) note_far_end(near, former, false);
  if (!info.ok() || node.guid == 0) co_return;
  const Reply name = co_await ask(SubnetAttribute::kNodeDescription, 0, *route);

  Inventory& inventory = observing();
  if (node.type == NodeType::kSwitch && inventory.topology().find(node.guid) == nullptr) {
    wants_discovery_ = true;
  }
  const PortKey far{node.guid, node.arrival_port};
  inventory.observe_node(node, name.ok() ? decode_node_description(name.mad.payload()) : "");
  inventory.observe_cable(near, far);
  if (former != far) check(former);
  note_far_end(near, far, true);
  co_await read_port(*route, node, far.port);
}

void LinkChecker::note_far_end(PortKey near, PortKey far, bool answered) {
  const Topology& topology = inventory_.topology();
  const Port* exit = topology.find(near);
  const Node* beyond = exit != nullptr ? topology.find(exit->peer.guid) : nullptr;
  if (beyond == nullptr) return;
  if (answered || beyond->is_switch()) inventory_.observe_crossing(near, answered);
  if (far.guid != beyond->guid) return;
  const bool was_unreachable = agents_[beyond->end_port(far.port)].is_unreachable();
  agents_.note_smp(beyond->end_port(far.port), answered, pipeline_.now());
  if (!answered || !was_unreachable || !beyond->is_switch()) return;
  // The links behind it could not be looked at until now.
  for (const Port& port : beyond->ports) check({beyond->guid, port.number});
}

// Returns whether the link is physically up.
Task<bool> LinkChecker::read_port(const Route& route, const NodeInfo& node, PortNumber number) {
  const bool is_switch = node.type == NodeType::kSwitch;
  Reply reply = co_await ask(SubnetAttribute::kPortInfo, is_switch ? 0 : number, route);
  if (!reply.ok()) co_return false;
  const EndPortInfo end = decode_end_port_info(reply.mad.payload());
  if (is_switch) reply = co_await ask(SubnetAttribute::kPortInfo, number, route);
  if (!reply.ok()) co_return false;

  LinkStatus link = decode_link_status(reply.mad.payload(), end.capabilities);
  if (link.speed == Speed::kQdr && (node.vendor_id == kMellanoxVendor ||
                                    node.vendor_id == kBullVendor || was_fdr10(node, number))) {
    reply = co_await ask(SubnetAttribute::kMellanoxPortInfo, number, route);
    if (reply.ok()) apply_mellanox_port_info(reply.mad.payload(), link);
    // Without an answer, an FDR10 link would seem to have slowed down.
    if (reply.outcome == Outcome::kTimeout && was_fdr10(node, number)) co_return true;
  }
  observing().observe_link({node.guid, number}, link);
  observing().observe_end_port({node.guid, number}, node.port_guid, end);
  co_return link.physically_up();
}

bool LinkChecker::was_fdr10(const NodeInfo& node, PortNumber number) const {
  const Port* known = inventory_.topology().find({node.guid, number});
  return known != nullptr && known->link.speed == Speed::kFdr10;
}

Pipeline::Exchange LinkChecker::ask(SubnetAttribute attribute, PortNumber port,
                                    const Route& route) {
  return pipeline_.request(kPermissiveLid, Mad::subnet_get(attribute, port, route),
                           Priority::kBackground);
}

Inventory& LinkChecker::observing() {
  inventory_.set_time(pipeline_.wall_time());
  return inventory_;
}

}  // namespace ibfabric
