#include "collectors/reading/port_sweep.h"

#include <algorithm>
#include <tuple>

#include "fabric/mad/workers.h"

namespace ibfabric {
namespace {

// Where 64-bit error registers are advertised, a switch's narrow ones are read only to notice a
// dead twin. Adapters are read in full each sweep: dead twins have been seen on them.
constexpr std::uint64_t kSweepsPerAudit = 16;
constexpr std::size_t kOptionalWorkers = 8;
// How long a sweep waits for the last visits, once all have begun. It covers the retries of a
// node that has just died.
constexpr Duration kPatienceWithStragglers = std::chrono::seconds(2);

struct DetailSource {
  Bank bank;
  std::vector<CounterId> parents;
};

const std::array<DetailSource, 2>& detail_sources() {
  static const std::array<DetailSource, 2> sources = {{
      {Bank::kReceiveDetails,
       {counter_named("receive_errors"), counter_named("receive_switch_relay_errors")}},
      {Bank::kDiscardDetails, {counter_named("transmit_discards")}},
  }};
  return sources;
}

// Nothing if the parents are zero and always have been.
std::optional<std::uint64_t> parent_events(const PortLedger& ledger, const DetailSource& source) {
  std::optional<std::uint64_t> events;
  for (const CounterId parent : source.parents) {
    if (const Account* account = ledger.find(parent))
      events = events.value_or(0) + account->total();
  }
  return events;
}

}  // namespace

std::vector<PortKey> PortSweep::reachable_agents() {
  std::vector<PortKey> agents;
  for (const auto& [guid, node] : state_.inventory.topology().nodes) {
    for (const Port& port : node.ports) {
      const PortKey key = node.end_port(port.number);
      if (!FabricState::can_ask(node, port) || !state_.inventory.routes().reaches(key)) continue;
      agents.push_back(key);
      if (node.is_switch()) break;
    }
  }
  std::ranges::stable_partition(agents, [](PortKey key) { return key.port == 0; });
  return agents;
}

std::vector<PortKey> PortSweep::ports_of(PortKey agent) const {
  std::vector<PortKey> ports;
  for (const Port& port : state_.inventory.topology().served_by(agent)) {
    ports.push_back({agent.guid, port.number});
  }
  return ports;
}

Task<> PortSweep::read_main_counters(Instant deadline) {
  const Instant started = pipeline_.now();
  awaited_.clear();
  for (const PortKey key : reachable_agents()) {
    Agent& agent = state_.agents[key];
    if (std::exchange(agent.visit_pending, true)) continue;
    (agent.is_failing() ? failing_ : usual_).agents.push_back(key);
    if (!agent.is_failing() && !agent.was_slow) awaited_.insert(awaited_.end(), key);
  }
  start_due_work();
  const auto all_begun = [&] { return usual_.agents.empty(); };
  co_await pipeline_.wait_for(all_begun, deadline);
  if (!all_begun()) ++state_.stats.skipped_sweeps;

  // Until some other node has answered, the failing ones may be all that there is to wait for.
  const auto ended = [&] {
    return awaited_.empty() &&
           (state_.last_remote_answer >= started || usual_.working + failing_.working == 0);
  };
  if (!state_.raw_values) deadline = std::min(deadline, pipeline_.now() + kPatienceWithStragglers);
  co_await pipeline_.wait_for(ended, deadline);
}

// A visit that waits for an overdue reply has no place in the window, so another may begin.
std::size_t PortSweep::most_workers(const Queue& queue) const {
  const auto window = static_cast<std::size_t>(pipeline_.options().window);
  return (&queue == &usual_ ? window : window / 2) + pipeline_.overdue();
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
  for (auto& [key, agent] : state_.agents) agent.visit_pending = false;
}

Task<> PortSweep::work(Queue& queue) {
  ++queue.working;
  while (!queue.agents.empty() && queue.working <= most_workers(queue)) {
    const PortKey agent = queue.agents.front();
    queue.agents.pop_front();
    co_await read_main(agent, queue.priority);
    awaited_.erase(agent);
  }
  --queue.working;
}

Task<> PortSweep::read_main(PortKey key, Priority priority) {
  const Instant started = pipeline_.now();
  std::vector<PortKey> ports;
  if (state_.inventory.routes().reaches(key)) ports = ports_of(key);
  state_.agents[key].port_timeouts = 0;
  if (started >= state_.agents[key].unsupported_until) state_.agents[key].unsupported = 0;
  Tally tally;
  bool forfeited = false;
  bool has_dead_twin = false;
  for (const PortKey& port : ports) {
    std::optional<Target> target = find_target(state_, port, priority);
    if (!target) continue;
    if (!forfeited && (port == ports.front() || !reader_.agents().is_ready(*target))) {
      const bool ready = co_await reader_.agents().make_ready(*target);
      forfeited = !ready;
    }
    Visit visit = Visit::kAgentFailed;
    if (!forfeited) visit = co_await reader_.visit(*target, main_banks(*target));
    ++(visit == Visit::kRead ? tally.read : tally.failed);
    forfeited = visit == Visit::kAgentFailed;
    has_dead_twin |= state_.ledger[port].has_dead_twin();
    if (has_dead_twin) state_.agents[key].has_dead_twin = true;
  }
  Agent& agent = state_.agents[key];
  agent.has_dead_twin = has_dead_twin;
  agent.visit_pending = false;
  agent.visited_since_publication = true;
  agent.was_slow = tally.failed == 0 && pipeline_.now() - started > kPatienceWithStragglers;
  agent.failed_visits = tally.read == 0 && tally.failed != 0 ? agent.failed_visits + 1 : 0;
  agent.ports_read = static_cast<int>(tally.read);
  agent.ports_failed = static_cast<int>(tally.failed);
}

void PortSweep::count_ports() {
  MonitorStats& stats = state_.stats;
  stats.ports_read = stats.ports_failed = stats.ports_late = 0;
  for (auto& [key, agent] : state_.agents) {
    if (std::exchange(agent.visited_since_publication, false)) {
      stats.ports_read += static_cast<std::uint64_t>(agent.ports_read);
      stats.ports_failed += static_cast<std::uint64_t>(agent.ports_failed);
    } else if (agent.visit_pending) {
      (agent.is_failing() ? stats.ports_failed : stats.ports_late) +=
          state_.inventory.topology().served_by(key).size();
    }
  }
}

Task<> PortSweep::verify_unserved_readings() {
  // A doubt that comes up in the first pass voids what that has verified so far.
  for (int pass = 0; pass < 2 && state_.lids_doubted; ++pass) {
    std::vector<Target> targets;
    for (const auto& [key, agent] : state_.agents) {
      if (!agent.has_unserved_readings || agent.verified_lid != 0 || agent.is_failing()) continue;
      const std::vector<PortKey> ports = ports_of(key);
      if (ports.empty()) continue;
      if (const auto target = find_target(state_, ports.front(), Priority::kSweep)) {
        targets.push_back(*target);
      }
    }
    const Job job = [&](std::size_t index) -> Task<> {
      co_await reader_.agents().verify(targets[index], Instant::min());
    };
    co_await run_jobs(targets.size(), static_cast<std::size_t>(pipeline_.options().smp_window),
                      job);
  }
}

BankSet PortSweep::main_banks(const Target& target) const {
  const Agent& agent = state_.agents[target.agent];
  const Features features = agent.features.value_or(0);
  const bool errors = state_.options.collectors.has(CollectorId::kPortCounters);
  const bool traffic = state_.options.collectors.has(CollectorId::kExtendedCounters);
  const bool wide_errors = (features & feature::kWideErrors) != 0;
  const bool narrow_traffic = (features & feature::kNarrowTraffic) != 0;

  bool narrow = errors || (traffic && narrow_traffic);
  if (narrow && wide_errors && target.agent.port == 0 && !agent.has_dead_twin &&
      !agent.wide_refused_since) {
    const PortLedger& ledger = state_.ledger[target.port];
    narrow = (state_.stats.sweeps + target.port.port) % kSweepsPerAudit == 0 ||
             !ledger.has_baseline(Bank::kPortCounters) || ledger.has_dead_twin() ||
             (ledger.features() & ~feature::kFecLayouts) != features;
  }
  const bool wide = traffic || (errors && wide_errors);
  return static_cast<BankSet>((narrow ? bit_of(Bank::kPortCounters) : 0) |
                              (wide ? bit_of(Bank::kExtended) : 0));
}

Task<bool> PortSweep::read_optional_counters(CollectorId collector) {
  const std::vector<PortKey> agents = reachable_agents();
  Tally tally;
  const Job job = [&](std::size_t index) { return read_optional(agents[index], collector, tally); };
  co_await run_jobs(agents.size(), kOptionalWorkers, job);
  co_return tally.read != 0 || tally.failed == 0;
}

Task<> PortSweep::read_optional(PortKey agent, CollectorId collector, Tally& tally) {
  const std::vector<PortKey> ports = ports_of(agent);
  for (const PortKey& port : ports) {
    const std::optional<Target> target = find_target(state_, port, Priority::kBackground);
    if (!target || !reader_.agents().is_ready(*target)) continue;
    if (collector == CollectorId::kLanes) co_await reader_.agents().read_tick(*target);
    const auto banks = static_cast<BankSet>(optional_banks(*target, collector) &
                                            ~state_.agents[agent].unsupported);
    if (banks == 0) continue;

    std::array<bool, 2> is_first{};
    for (std::size_t i = 0; i < is_first.size(); ++i) {
      is_first[i] = !state_.ledger[port].has_baseline(detail_sources()[i].bank);
    }
    const Visit visit = co_await reader_.visit(*target, banks);
    ++(visit == Visit::kRead ? tally.read : tally.failed);
    if (visit == Visit::kAgentFailed) break;

    // Details are first read after the errors that they explain, which would else be a baseline.
    PortLedger& ledger = state_.ledger[port];
    for (std::size_t i = 0; i < is_first.size(); ++i) {
      const DetailSource& source = detail_sources()[i];
      if (is_first[i] && ledger.has_baseline(source.bank)) {
        ledger.credit_baseline(source.bank, parent_events(ledger, source).value_or(0));
      }
    }
  }
}

BankSet PortSweep::optional_banks(const Target& target, CollectorId collector) const {
  if (collector == CollectorId::kDetails) {
    unsigned banks = 0;
    for (const DetailSource& source : detail_sources()) {
      if (parent_events(state_.ledger[target.port], source)) banks |= bit_of(source.bank);
    }
    return static_cast<BankSet>(banks);
  }
  if (!target.link.physically_up()) return 0;
  if (collector == CollectorId::kFec)
    return target.link.speed >= Speed::kFdr10 ? bit_of(Bank::kFec) : 0;
  return bit_of(Bank::kLaneWait) | bit_of(Bank::kTransmitBySl) | bit_of(Bank::kReceiveBySl);
}

}  // namespace ibfabric
