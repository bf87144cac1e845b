#include "collectors/visiting_collector.h"

#include "fabric/mad/workers.h"

namespace ibfabric {
namespace {

constexpr std::size_t kVisitsAtOnce = 16;
// The last visit starts after this share of the interval, which leaves time for it to end.
constexpr double kSpreadShare = 0.8;

}  // namespace

bool is_link_drop(const FabricEvent& event) {
  return event.kind == EventKind::kLinkDown ||
         (event.kind == EventKind::kErrors && counter_table()[event.counter].name == "link_downed");
}

bool is_link_change(const FabricEvent& event) {
  return is_link_drop(event) || event.kind == EventKind::kLinkUp ||
         event.kind == EventKind::kPeerChanged || event.kind == EventKind::kNodeAnswers;
}

Task<bool> VisitingCollector::collect(Subnet& subnet, const MonitorOptions& options) {
  forget_absent(subnet.topology());
  const Task<> revisiting = revisit_after_each_sweep(subnet, options);

  const std::vector<PortKey> agents = subnet.reachable_agents();
  std::vector<double> ports_before = {0};
  for (const PortKey agent : agents) {
    ports_before.push_back(ports_before.back() +
                           static_cast<double>(subnet.topology().served_by(agent).size()));
  }
  const bool is_spread = paced_as_ != nullptr && !options.reads_once;
  const double seconds = is_spread ? kSpreadShare * to_seconds(options.interval_of(paced_as_)) : 0;
  const Instant start = subnet.now();

  std::size_t failures = 0;
  const Job job = [&](std::size_t index) -> Task<> {
    const Instant due = start + from_seconds(seconds * ports_before[index] / ports_before.back());
    if (due > subnet.now()) co_await subnet.pipeline().sleep_until(due);
    const Visit next{subnet, options, agents[index],
                     subnet.topology().keys_served_by(agents[index])};
    if (next.ports.empty()) co_return;
    const bool answered = co_await visit(next);
    if (!answered) ++failures;
  };
  co_await run_jobs(agents.size(), kVisitsAtOnce, job);
  co_return failures == 0 || failures < agents.size();
}

// An adapter cannot be asked while its link is down, so its turn comes when that is up again.
Task<> VisitingCollector::between_rounds(Subnet& subnet, const MonitorOptions& options) {
  std::erase_if(changed_ports_,
                [&](const auto& entry) { return subnet.topology().find(entry.first) == nullptr; });
  std::map<PortKey, std::vector<PortKey>> by_agent;
  for (const auto& [port, sweep] : changed_ports_) {
    const std::optional<Target> target = subnet.find_target(port, Priority::kBackground);
    if (target && subnet.routes().reaches(target->agent)) by_agent[target->agent].push_back(port);
  }
  auto next = by_agent.begin();
  const Job job = [&](std::size_t /*index*/) -> Task<> {
    const Visit again{subnet, options, next->first, next->second};
    ++next;
    const std::uint64_t began = sweeps_;
    co_await visit(again);
    // Only now, since the visit may be cancelled, or the link may change again meanwhile.
    for (const PortKey port : again.ports) {
      if (changed_ports_[port] <= began) changed_ports_.erase(port);
    }
  };
  co_await run_jobs(by_agent.size(), kVisitsAtOnce, job);
}

// A round takes most of its interval, and a changed link cannot wait for its end.
Task<> VisitingCollector::revisit_after_each_sweep(Subnet& subnet, const MonitorOptions& options) {
  for (;;) {
    const auto sweep_ended = [this, seen = sweeps_] { return sweeps_ != seen; };
    co_await between_rounds(subnet, options);
    co_await subnet.pipeline().wait_for(sweep_ended);
  }
}

void VisitingCollector::revisit_changed_links(std::span<const FabricEvent> events) {
  ++sweeps_;
  for (const FabricEvent& event : events) {
    if (is_link_change(event)) changed_ports_[event.port] = changed_ports_[event.peer] = sweeps_;
  }
}

}  // namespace ibfabric
