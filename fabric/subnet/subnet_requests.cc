// How the subnet asks an agent, and makes sure who it is that answers.

#include <algorithm>
#include <utility>

#include "fabric/subnet/subnet.h"

namespace ibfabric {
namespace {

constexpr int kMostRoutesTried = 3;

// An adapter answers only over an Active link.
bool can_ask(const Node& node, const Port& port) {
  return is_unicast(port.lid) && (node.is_switch() || port.link.active());
}

}  // namespace

std::vector<PortKey> Subnet::reachable_agents() {
  std::vector<PortKey> keys;
  for (const auto& [guid, node] : topology().nodes) {
    for (const Port& port : node.ports) {
      if (!can_ask(node, port) || !routes().reaches(node.end_port(port.number))) continue;
      keys.push_back(node.end_port(port.number));
      if (node.is_switch()) break;
    }
  }
  std::ranges::stable_partition(keys, [](PortKey key) { return key.port == 0; });
  return keys;
}

std::optional<Target> Subnet::find_target(PortKey port, Priority priority) const {
  const Node* node = topology().find(port.guid);
  if (node == nullptr || node->ports.empty()) return std::nullopt;
  const Port* known = port.port == 0 ? node->ports.data() : node->find(port.port);
  if (known == nullptr || !can_ask(*node, *known)) return std::nullopt;
  const bool shares_lid =
      !node->is_switch() && std::ranges::count(node->ports, known->lid, &Port::lid) > 1;
  return Target{
      {port.guid, known->number}, known->peer, node->end_port(port.port), known->lid, known->link,
      known->capabilities,        node->type,  node->vendor_id,           shares_lid, priority};
}

Task<Reply> Subnet::ask(Target target, const Attribute& attribute) {
  if (!attribute.applies(target) || !agents_.supports(target.agent, attribute, now())) {
    co_return Reply{Outcome::kUnsupported};
  }
  if (agents_[target.agent].is_unreachable()) co_return Reply{Outcome::kTimeout};
  const bool verified = co_await verify(target, Instant::min());
  if (!verified) co_return Reply{Outcome::kTimeout};
  const Mad request = attribute.request(target);
  Reply reply;
  if (request.is_subnet()) {
    reply = co_await send_by_route(target, request);
  } else {
    reply = co_await send(target, request);
  }
  // The LID may have come into doubt while the reply was on its way.
  if (agents_[target.agent].verified_lid != target.lid) co_return Reply{Outcome::kTimeout};
  note_outcome(target, attribute, reply.outcome);
  co_return reply;
}

Pipeline::Exchange Subnet::send(const Target& target, const Mad& request, Retry retry) {
  if (target.mads_sent != nullptr) ++*target.mads_sent;
  return pipeline_.request(request.is_subnet() ? kPermissiveLid : target.lid, request,
                           target.priority, retry);
}

// The route may have been mended while a request was on its way along a broken one.
Task<Reply> Subnet::send_by_route(const Target& target, Mad request) {
  Reply reply{Outcome::kTimeout};
  std::optional<Route> tried;
  for (int count = 0; count < kMostRoutesTried && reply.outcome == Outcome::kTimeout; ++count) {
    const std::optional<Route> route = routes().to(target.port);
    if (!route || std::exchange(tried, route) == route) break;
    request.set_route(*route);
    reply = co_await send(target, request);
  }
  co_return reply;
}

Task<bool> Subnet::verify(const Target& target, Instant since) {
  if (const Agent& agent = agents_[target.agent];
      agent.verified_lid == target.lid && agent.verified_at >= since) {
    co_return true;
  }
  const Instant asked = now();
  Mad request = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0);
  Reply reply = co_await send_by_route(target, request);
  const NodeInfo node = decode_node_info(reply.mad.payload());
  const bool is_another = reply.ok() && !node.serves(target.port);
  request = Mad::subnet_get(SubnetAttribute::kPortInfo, target.agent.port);
  if (reply.ok() && !is_another) reply = co_await send_by_route(target, request);
  if (!reply.ok() || is_another) {
    ++(is_another ? wrong_nodes_ : unverified_nodes_);
    agents_.note_unverified(target.agent, is_another);
    links_.check(target.port);
    co_return false;
  }
  const EndPortInfo end = decode_end_port_info(reply.mad.payload());
  agents_.note_lid(target.agent, end.lid);
  if (end.lid != target.lid) {
    ++wrong_nodes_;
    pipeline_.forget_redirect(target.lid);
    inventory_.observe_end_port(target.port, node.port_guid, end);
    co_return false;
  }
  // An agent that was silent may have restarted, with another name or link speed.
  if (agents_.note_verified(target.agent, target.lid, asked)) links_.check(target.port);
  co_return true;
}

void Subnet::note_answer(const Target& target) {
  agents_.note_answer(target.agent, now());
  if (target.port.guid != topology().local.guid) last_remote_answer_ = now();
}

void Subnet::note_silence(const Target& target) {
  if (!agents_.note_silence(target.agent, now())) return;
  for (const Port& port : topology().served_by(target.agent)) {
    links_.check({target.agent.guid, port.number});
  }
}

}  // namespace ibfabric
