#include "collectors/reading/counter_agents.h"

#include <utility>

#include "fabric/mad/workers.h"

namespace ibfabric {

CounterAgent& CounterAgents::up_to_date(PortKey key) {
  CounterAgent& agent = agents_[key];
  const Agent& known = subnet_.agents()[key];
  const bool moved = std::exchange(agent.lid_moves, known.lid_moves) != known.lid_moves;
  const bool replaced = std::exchange(agent.replacements, known.replacements) != known.replacements;
  if (moved || replaced) {
    totals_.withdraw_unserved(subnet_.topology().keys_served_by(key),
                              moved ? Withdraw::kAll : Withdraw::kTraffic);
  }
  if (moved) agent.features.forget();
  return agent;
}

bool CounterAgents::is_ready(const Target& target) {
  return up_to_date(target.agent).features.current() &&
         subnet_.agents()[target.agent].verified_lid == target.lid;
}

Task<bool> CounterAgents::make_ready(Target& target) {
  for (Lid tried = 0; std::exchange(tried, target.lid) != target.lid;) {
    // This comes first because a silent agent then holds up the wide window, not the SMP one.
    std::optional<Features> offered;
    if (up_to_date(target.agent).features.is_due(subnet_.now())) {
      offered = co_await read_features(target);
      if (!offered) co_return false;
    }
    const bool is_news = offered && *offered != agents_[target.agent].features.seen();
    const bool verified = co_await subnet_.verify(target, is_news ? subnet_.now() : Instant::min());
    if (verified) {
      if (offered) up_to_date(target.agent).features.learn(*offered, subnet_.now());
      co_return true;
    }
    if (const auto moved = subnet_.find_target(target.port, target.priority))
      target.lid = moved->lid;
  }
  co_return false;
}

// 0 for a refusal.
Task<std::optional<Features>> CounterAgents::read_features(const Target& target) {
  agents_[target.agent].features.remember(totals_[target.port].features());
  const Mad request = Mad::performance(Method::kGet, PerformanceAttribute::kClassPortInfo, 0);
  const Retry retry = subnet_.agents()[target.agent].silent ? Retry::kNo : Retry::kYes;
  Reply reply = co_await subnet_.send(target, request, retry);
  // An empty reply taken at its word would put the 32-bit traffic registers to use.
  if (reply.ok() && decode_class_port_info(reply.mad.payload()) == feature::kNarrowTraffic) {
    reply = co_await subnet_.send(target, request);
  }
  if (reply.outcome == Outcome::kTimeout) note_silence(target);
  if (!reply.ok() && reply.outcome != Outcome::kUnsupported) co_return std::nullopt;
  subnet_.note_answer(target);
  if (agents_[target.agent].features.refuses_wide()) {
    const Mad wide = row_of(Bank::kExtended).attribute.request(target);
    const Reply again = co_await subnet_.send(target, wide);
    if (again.ok()) agents_[target.agent].features.note_wide(true, subnet_.now());
  }
  co_return reply.ok() ? decode_class_port_info(reply.mad.payload()) : Features{0};
}

void CounterAgents::note_silence(const Target& target) {
  agents_[target.agent].features.forget();
  subnet_.note_silence(target);
}

Task<std::optional<Features>> CounterAgents::read_fec_layout(const Target& target) {
  if (!target.capabilities.has_port_info_extended()) co_return feature::kPlainFecLayout;
  const Mad request = Mad::subnet_get(SubnetAttribute::kPortInfoExtended, target.port.port);
  const Reply reply = co_await subnet_.send_by_route(target, request);
  if (!reply.ok()) co_return std::nullopt;
  const FecLayout layout = decode_fec_layout(reply.mad.payload());
  if (layout == FecLayout::kUnknown) co_return Features{0};
  const bool reed_solomon = layout == FecLayout::kReedSolomon &&
                            (agents_[target.agent].features.seen() & feature::kRsFecCounters) != 0;
  co_return reed_solomon ? feature::kRsFecLayout : feature::kPlainFecLayout;
}

Task<> CounterAgents::verify_unserved_readings() {
  // A doubt that comes up in the first pass voids what that has verified so far.
  for (int pass = 0; pass < 2 && subnet_.agents().lids_doubted(); ++pass) {
    std::vector<Target> targets;
    for (const auto& [key, agent] : agents_) {
      const Agent& known = subnet_.agents()[key];
      if (!agent.has_unserved_readings || known.verified_lid != 0 || known.silent) continue;
      if (const auto target = subnet_.find_target(key, Priority::kSweep))
        targets.push_back(*target);
    }
    const Job job = [&](std::size_t index) -> Task<> {
      co_await subnet_.verify(targets[index], Instant::min());
    };
    const auto window = static_cast<std::size_t>(subnet_.pipeline().options().smp_window);
    co_await run_jobs(targets.size(), window, job);
  }
}

void CounterAgents::withdraw_unverified_counts() {
  std::erase_if(agents_,
                [&](const auto& entry) { return !subnet_.agents().all().contains(entry.first); });
  for (auto& [key, agent] : agents_) {
    const bool in_doubt =
        subnet_.agents().lids_doubted() && subnet_.agents()[key].verified_lid == 0;
    if (std::exchange(up_to_date(key).has_unserved_readings, false) && in_doubt) {
      totals_.count_discard(Discard::kUnverified);
      totals_.withdraw_unserved(subnet_.topology().keys_served_by(key), Withdraw::kTraffic);
    }
  }
}

}  // namespace ibfabric
