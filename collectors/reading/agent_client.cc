#include "collectors/reading/agent_client.h"

#include <algorithm>
#include <utility>

#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {
namespace {

constexpr BitField kTickField = at_byte(2, 8);
constexpr std::uint8_t kMostTickRequests = 2;
constexpr int kMostRoutesTried = 3;

}  // namespace

std::optional<Target> find_target(const FabricState& state, PortKey port, Priority priority) {
  const Node* node = state.inventory.topology().find(port.guid);
  const Port* known = node != nullptr ? node->find(port.port) : nullptr;
  if (known == nullptr || !FabricState::can_ask(*node, *known)) return std::nullopt;
  const bool shares_lid =
      !node->is_switch() && std::ranges::count(node->ports, known->lid, &Port::lid) > 1;
  return Target{port,       known->peer, node->end_port(port.port),
                known->lid, known->link, known->capabilities,
                priority,   node->type,  shares_lid};
}

bool AgentClient::is_ready(const Target& target) const {
  const auto agent = state_.agents.find(target.agent);
  return agent != state_.agents.end() && agent->second.features &&
         agent->second.verified_lid == target.lid;
}

Task<bool> AgentClient::make_ready(Target& target) {
  for (Lid tried = 0; std::exchange(tried, target.lid) != target.lid;) {
    // This comes first because a silent agent then holds up the wide window, not the SMP one.
    std::optional<Features> offered;
    if (const Agent& agent = state_.agents[target.agent];
        !agent.features || pipeline_.now() >= agent.features_due) {
      offered = co_await read_features(target);
      if (!offered) co_return false;
    }
    const bool is_news = offered && *offered != state_.agents[target.agent].features_seen;
    const bool verified = co_await verify(target, is_news ? pipeline_.now() : Instant::min());
    if (verified) {
      if (offered) state_.agents[target.agent].learn_features(*offered, pipeline_.now());
      co_return true;
    }
    if (const auto moved = find_target(state_, target.port, target.priority))
      target.lid = moved->lid;
  }
  co_return false;
}

// 0 for a refusal.
Task<std::optional<Features>> AgentClient::read_features(const Target& target) {
  if (Agent& agent = state_.agents[target.agent]; agent.features_seen == 0) {
    agent.features_seen =
        state_.ledger[target.port].features() & ~(feature::kFecLayouts | feature::kForeignTotals);
  }
  const Mad request = Mad::performance(Method::kGet, PerformanceAttribute::kClassPortInfo, 0);
  const Retry retry = state_.agents[target.agent].silent ? Retry::kNo : Retry::kYes;
  Reply reply = co_await target.ask(pipeline_, request, retry);
  // An empty reply taken at its word would put the 32-bit traffic registers to use.
  if (reply.ok() && decode_class_port_info(reply.mad.payload()) == feature::kNarrowTraffic) {
    reply = co_await target.ask(pipeline_, request);
  }
  if (reply.outcome == Outcome::kTimeout) note_timeout(target);
  if (!reply.ok() && reply.outcome != Outcome::kUnsupported) co_return std::nullopt;
  note_answer(target);
  if (state_.agents[target.agent].wide_refused_since) {
    const Mad wide =
        Mad::performance(Method::kGet, attribute_of(Bank::kExtended), target.port.port);
    const Reply again = co_await target.ask(pipeline_, wide);
    if (again.ok()) state_.agents[target.agent].wide_refused_since.reset();
  }
  co_return reply.ok() ? decode_class_port_info(reply.mad.payload()) : Features{0};
}

// The route may have been mended while a request was on its way along a broken one.
Task<Reply> AgentClient::ask_by_route(const Target& target, SubnetAttribute attribute,
                                      PortNumber port) {
  Reply reply{Outcome::kTimeout};
  std::optional<Route> tried;
  for (int routes = 0; routes < kMostRoutesTried && reply.outcome == Outcome::kTimeout; ++routes) {
    const std::optional<Route> route = state_.inventory.routes().to(target.port);
    if (!route || std::exchange(tried, route) == route) break;
    const Mad request = Mad::subnet_get(attribute, port, *route);
    reply = co_await target.ask(pipeline_, request);
  }
  co_return reply;
}

Task<bool> AgentClient::verify(const Target& target, Instant since) {
  if (const Agent& agent = state_.agents[target.agent];
      agent.verified_lid == target.lid && agent.verified_at >= since) {
    co_return true;
  }
  const Instant asked = pipeline_.now();
  Reply reply = co_await ask_by_route(target, SubnetAttribute::kNodeInfo, 0);
  const NodeInfo node = decode_node_info(reply.mad.payload());
  const bool is_another = reply.ok() && !node.serves(target.port);
  if (reply.ok() && !is_another) {
    reply = co_await ask_by_route(target, SubnetAttribute::kPortInfo, target.agent.port);
  }
  if (!reply.ok() || is_another) {
    state_.discard(is_another ? Discard::kWrongNode : Discard::kUnverified);
    // A replacement may have inherited the LID along with the cable.
    if (is_another) withdraw_counts(target.agent, Withdraw::kTraffic);
    state_.agents[target.agent].verified_lid = 0;
    links_.check(target.port);
    co_return false;
  }
  const EndPortInfo end = decode_end_port_info(reply.mad.payload());
  note_lid(target.agent, end.lid);
  if (end.lid != target.lid) {
    state_.discard(Discard::kWrongNode);
    pipeline_.forget_redirect(target.lid);
    state_.inventory.observe_end_port(target.port, node.port_guid, end);
    co_return false;
  }
  Agent& agent = state_.agents[target.agent];
  agent.verified_lid = target.lid;
  agent.verified_at = asked;
  agent.answers_smps = true;
  // It may have restarted, with another name or link speed.
  if (std::exchange(agent.silent, false)) links_.check(target.port);
  co_return true;
}

void AgentClient::note_lid(PortKey key, Lid lid) {
  Agent& agent = state_.agents[key];
  const Lid former = std::exchange(agent.former_lid, lid);
  if (former == 0 || former == lid) return;
  // LIDs are reassigned all together. Once is enough, unless this one has been verified since.
  if (!state_.lids_doubted || agent.verified_lid != 0) state_.distrust_lids();
  withdraw_counts(key, Withdraw::kAll);
  agent.forget_answers();
}

void AgentClient::notice_moved_lids() {
  for (const auto& [key, agent] : state_.agents) {
    const std::span<const Port> ports = state_.inventory.topology().served_by(key);
    if (agent.former_lid != 0 && !ports.empty() && is_unicast(ports.front().lid)) {
      note_lid(key, ports.front().lid);
    }
  }
}

void AgentClient::withdraw_counts(PortKey key, Withdraw which) {
  for (const Port& port : state_.inventory.topology().served_by(key)) {
    state_.ledger[{key.guid, port.number}].withdraw_unserved(which);
  }
  if (which != Withdraw::kAll || !state_.agents[key].has_unserved_readings) return;
  std::erase_if(state_.events, [&](const FabricEvent& event) {
    return event.kind == EventKind::kErrors && event.port.guid == key.guid &&
           (key.port == 0 || event.port == key);
  });
}

void AgentClient::withdraw_unverified_counts() {
  const bool doubted = std::exchange(state_.lids_doubted, false);
  for (auto& [key, agent] : state_.agents) {
    if (std::exchange(agent.has_unserved_readings, false) && doubted && agent.verified_lid == 0) {
      state_.discard(Discard::kUnverified);
      withdraw_counts(key, Withdraw::kTraffic);
    }
  }
}

void AgentClient::note_answer(const Target& target) {
  if (target.port.guid != state_.inventory.topology().local.guid) {
    state_.last_remote_answer = pipeline_.now();
  }
}

void AgentClient::note_timeout(const Target& target) {
  Agent& agent = state_.agents[target.agent];
  agent.forget_answers();
  agent.last_silence = pipeline_.wall_time();
  const bool is_news = !std::exchange(agent.silent, true);
  if (is_news) {
    agent.silent_since = pipeline_.now();
    agent.answers_smps = false;
  }
  for (const Port& port : state_.inventory.topology().served_by(target.agent)) {
    const PortKey key{target.agent.guid, port.number};
    policy_.saw_reset(key, pipeline_.now());
    if (is_news) links_.check(key);
  }
}

void AgentClient::report_silences() {
  for (auto& [key, agent] : state_.agents) {
    const bool unreachable = agent.is_unreachable();
    if (std::exchange(agent.reported_unreachable, unreachable) == unreachable) continue;
    const std::span<const Port> ports = state_.inventory.topology().served_by(key);
    if (ports.empty()) continue;
    const PortKey peer = key.port != 0 ? ports.front().peer : PortKey{};
    const UnixMillis last_answer = state_.ledger[{key.guid, ports.front().number}].stamps().any;
    if (unreachable) {
      state_.events.push_back({EventKind::kNodeSilent, key, peer,
                               last_answer != 0 ? last_answer : agent.last_silence,
                               agent.last_silence});
    } else {
      state_.events.push_back(
          {EventKind::kNodeAnswers, key, peer, agent.last_silence, pipeline_.wall_time()});
    }
  }
}

Task<std::optional<Features>> AgentClient::read_fec_layout(const Target& target) {
  if (!target.capabilities.has_port_info_extended()) co_return feature::kPlainFecLayout;
  const Reply reply =
      co_await ask_by_route(target, SubnetAttribute::kPortInfoExtended, target.port.port);
  if (!reply.ok()) co_return std::nullopt;
  const FecLayout layout = decode_fec_layout(reply.mad.payload());
  if (layout == FecLayout::kUnknown) co_return Features{0};
  const Features features = state_.agents[target.agent].features.value_or(0);
  const bool reed_solomon =
      layout == FecLayout::kReedSolomon && (features & feature::kRsFecCounters) != 0;
  co_return reed_solomon ? feature::kRsFecLayout : feature::kPlainFecLayout;
}

Task<> AgentClient::read_tick(const Target& target) {
  if (state_.agents[target.agent].tick_requests >= kMostTickRequests) co_return;
  const Mad request =
      Mad::performance(Method::kGet, PerformanceAttribute::kPortSamplesControl, target.port.port);
  const Reply reply = co_await target.ask(pipeline_, request);
  Agent& agent = state_.agents[target.agent];
  const bool may_pass = reply.outcome == Outcome::kTimeout || reply.outcome == Outcome::kBusy;
  agent.tick_requests = may_pass ? agent.tick_requests + 1 : kMostTickRequests;
  if (reply.ok()) agent.tick = static_cast<std::uint8_t>(reply.mad.get(kTickField));
}

}  // namespace ibfabric
