#include "collectors/reading/port_sweep.h"

#include <algorithm>
#include <utility>

namespace ibfabric {
namespace {

// Where 64-bit error registers are advertised, a switch's narrow ones are read only to notice a
// dead twin. Adapters are read in full each sweep: dead twins have been seen on them.
constexpr std::uint64_t kSweepsPerAudit = 16;
// With more in one visit, a switch counts as silent and forfeits the rest.
constexpr int kMostPortTimeouts = 2;

}  // namespace

Task<bool> PortSweep::run(Instant deadline, Duration patience) {
  const Instant started = subnet_.now();
  ++sweeps_;
  patience_ = patience;
  policy_.begin_sweep(started);
  awaited_.clear();
  for (const PortKey key : subnet_.reachable_agents()) {
    if (std::exchange(progress_[key].pending, true)) continue;
    const bool failing = is_failing(key);
    (failing ? failing_ : usual_).agents.push_back(key);
    if (!failing && !progress_[key].was_slow) awaited_.insert(key);
  }
  start_due_work();
  const auto all_begun = [&] { return usual_.agents.empty(); };
  co_await subnet_.pipeline().wait_for(all_begun, deadline);
  const bool in_time = all_begun();

  // Until some other node has answered, the failing ones may be all that there is to wait for.
  const auto ended = [&] {
    return awaited_.empty() &&
           (subnet_.has_any_answered_since(started) || usual_.working + failing_.working == 0);
  };
  co_await subnet_.pipeline().wait_for(ended, std::min(deadline, subnet_.now() + patience));
  policy_.end_sweep(started, subnet_.now());
  co_return in_time;
}

// A visit that waits for an overdue reply has no place in the window, so another may begin.
std::size_t PortSweep::most_workers(const Queue& queue) const {
  const auto window = static_cast<std::size_t>(options_.pipeline.window);
  return (&queue == &usual_ ? window : window / 2) + subnet_.pipeline().overdue();
}

void PortSweep::start_due_work() {
  for (Queue* queue : {&usual_, &failing_}) {
    while (!queue->agents.empty() && queue->working < most_workers(*queue)) {
      queue->workers.remove_if(std::mem_fn(&Task<>::done));
      queue->workers.push_back(work(*queue));
    }
  }
}

void PortSweep::cancel() {
  for (Queue* queue : {&usual_, &failing_}) *queue = {queue->priority};
  for (auto& [key, progress] : progress_) progress.pending = false;
}

Task<> PortSweep::work(Queue& queue) {
  ++queue.working;
  while (!queue.agents.empty() && queue.working <= most_workers(queue)) {
    const PortKey agent = queue.agents.front();
    queue.agents.pop_front();
    co_await visit_agent(agent, queue.priority);
    awaited_.erase(agent);
  }
  --queue.working;
}

Task<> PortSweep::visit_agent(PortKey key, Priority priority) {
  const Instant started = subnet_.now();
  Progress& progress = progress_[key];  // It stays while it is pending.
  std::vector<PortKey> ports;
  if (subnet_.routes().reaches(key)) ports = subnet_.topology().keys_served_by(key);
  PortTally tally;
  int timeouts = 0;
  bool has_dead_twin = false;
  Visit visit = Visit::kRead;
  for (const PortKey& port : ports) {
    std::optional<Target> target = subnet_.find_target(port, priority);
    if (!target) continue;
    const bool is_due = port == ports.front() && agents_.up_to_date(key).features.is_due(started);
    if (visit != Visit::kAgentFailed && (is_due || !agents_.is_ready(*target))) {
      const bool ready = co_await agents_.make_ready(*target);
      if (!ready) visit = Visit::kAgentFailed;
    }
    if (visit != Visit::kAgentFailed) {
      PortLedger& ledger = totals_[port];
      const BankSet banks = banks_due(*target, ledger, has_dead_twin || progress.has_dead_twin);
      visit = co_await reader_.visit(*target, ledger, banks);
      has_dead_twin |= ledger.has_dead_twin();
    }
    if (visit == Visit::kTimedOut) {
      // The next port starts with ClassPortInfo, which tells whether the whole agent is silent.
      agents_.up_to_date(key).features.forget();
      if (key.port != 0 || ++timeouts > kMostPortTimeouts) {
        agents_.note_silence(*target);
        visit = Visit::kAgentFailed;
      }
    }
    ++(visit == Visit::kRead ? tally.read : tally.failed);
  }
  // A node that does not answer may be restarting, which zeroes its registers.
  if (subnet_.agents()[key].silent) {
    for (const PortKey port : ports) policy_.saw_reset(port, subnet_.now());
  }
  progress = {
      .was_slow = tally.failed == 0 && subnet_.now() - started > patience_,
      .has_dead_twin = has_dead_twin,
      .failed_visits = tally.read == 0 && tally.failed != 0 ? progress.failed_visits + 1 : 0,
      .tally = tally};
}

BankSet PortSweep::banks_due(const Target& target, const PortLedger& ledger, bool has_dead_twin) {
  const AgentFeatures& agent = agents_.up_to_date(target.agent).features;
  const Features features = agent.current().value_or(0);
  const bool errors = options_.collectors.has(&kPortCountersCollector);
  const bool traffic = options_.collectors.has(&kExtendedCountersCollector);
  const bool wide_errors = (features & feature::kWideErrors) != 0;

  bool narrow = errors || (traffic && (features & feature::kNarrowTraffic) != 0);
  if (narrow && wide_errors && target.agent.port == 0) {
    narrow = (sweeps_ + target.port.port) % kSweepsPerAudit == 0 || has_dead_twin ||
             agent.refuses_wide() || !ledger.has_baseline(Bank::kPortCounters) ||
             ledger.has_dead_twin() || (ledger.features() & ~feature::kFecLayouts) != features;
  }
  const bool wide = traffic || (errors && wide_errors);
  return (narrow ? bit_of(Bank::kPortCounters) : 0) | (wide ? bit_of(Bank::kExtended) : 0);
}

PortTally PortSweep::take_tally() {
  PortTally sum;
  for (auto& [key, progress] : progress_) {
    if (const std::optional<PortTally> tally = std::exchange(progress.tally, std::nullopt)) {
      sum.read += tally->read;
      sum.failed += tally->failed;
    } else if (progress.pending) {
      (is_failing(key) ? sum.failed : sum.late) += subnet_.topology().served_by(key).size();
    }
  }
  std::erase_if(progress_, [&](const auto& entry) {
    return !entry.second.pending && !subnet_.agents().all().contains(entry.first);
  });
  return sum;
}

bool PortSweep::is_failing(PortKey agent) const {
  const auto progress = progress_.find(agent);
  return subnet_.agents()[agent].silent ||
         (progress != progress_.end() && progress->second.failed_visits >= 2);
}

}  // namespace ibfabric
