#include "collectors/monitor/fabric_monitor.h"

#include <algorithm>
#include <utility>

#include "collectors/counting/counter_report.h"
#include "collectors/reading/foreign_import.h"
#include "collectors/reading/optional_banks.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

// What has been read is published after one interval, or after this long if that is shorter.
constexpr Duration kShortestSweepDeadline = 10s;
// How long a sweep waits for the last visits, once all have begun. It covers the retries of a
// node that has just died.
constexpr Duration kPatienceWithStragglers = 2s;
constexpr std::size_t kAmpleSavedBytesPerPort = 400;

}  // namespace

FabricMonitor::FabricMonitor(Transport& transport, Discoverer& discoverer, MonitorOptions options,
                             std::unique_ptr<CounterSource> source)
    : options_(std::move(options)),
      subnet_(transport, discoverer, options_),
      source_(std::move(source)) {
  for (const CollectorId id : all_collectors()) {
    Collector* collector =
        id->make != nullptr ? (collectors_[id->name] = id->make()).get() : nullptr;
    // Another poller's totals are taken so that no performance MAD has to be sent.
    if (!options_.intervals.contains(id) || (source_ && optional_banks_of(id) != 0)) continue;
    rounds_.add(
        id, [this, id] { return collect(id); },
        [this, collector] {
          return collector != nullptr ? collector->between_rounds(subnet_, options_) : Task<>();
        });
  }
}

std::optional<SweepResult> FabricMonitor::run_until(Instant limit) {
  for (Instant now = subnet_.now();; now = subnet_.now()) {
    if (!sweep_ && (sweep_requested_ || now >= next_sweep_)) start_sweep(now);
    if (sweep_ && sweep_->done()) {
      sweep_.reset();
      rounds_.sweep_ended();
      return publish(ServedValues::kTotals);
    }
    if (now >= limit) return std::nullopt;
    const Instant next_round = rounds_.advance(now, subnet_.is_connected() && has_seen_fabric_);
    subnet_.pipeline().run_once(std::min(
        {limit, next_round, start_due_work(now), sweep_ ? limit : next_sweep_.value_or(limit)}));
  }
}

SweepResult FabricMonitor::read_once(ServedValues values) {
  options_.reads_once = true;
  options_.clear = ClearMode::kNever;
  options_.health.hold = {};
  options_.retention = std::chrono::milliseconds(kLatestUnixMillis);
  const auto finish = [this](const auto& task) {
    while (!task.done())
      subnet_.pipeline().run_once(std::min(start_due_work(subnet_.now()), subnet_.now() + 1s));
  };
  finish(sweep(24h, 24h));
  for (const CollectorId id : rounds_.collectors()) {
    const bool can_ask = sweep_stats_.fabric_up && subnet_.is_connected();
    if (can_ask && id->in_once && options_.collectors.has(id)) finish(collect(id));
  }
  return publish(values);
}

void FabricMonitor::reconfigure(MonitorOptions options) {
  if (next_sweep_) {
    next_sweep_ =
        std::max(*next_sweep_ + options.sweep_interval - options_.sweep_interval, subnet_.now());
  }
  options_ = std::move(options);
  subnet_.options_changed();
}

void FabricMonitor::set_paused(bool paused) {
  if (std::exchange(paused_, paused) == paused) return;
  sweep_.reset();
  rounds_.cancel();
  ports_.cancel();
  extra_reads_.cancel();
  subnet_.pause();
  sweep_requested_ = true;
}

void FabricMonitor::mark_repaired(PortKey port) {
  if (const Port* known = subnet_.topology().find(port)) {
    repairs_.push_back({EventKind::kRepaired, port, known->peer, 0, subnet_.wall_time()});
  }
}

// The schedule is fixed: a long sweep does not shift it, and the slots it overruns are skipped.
void FabricMonitor::start_sweep(Instant now) {
  const Instant due = next_sweep_.value_or(now);
  if (now >= due) {
    const auto missed = (now - due) / options_.sweep_interval;
    if (next_sweep_ && has_seen_fabric_ && !std::exchange(after_first_sweep_, false)) {
      sweep_stats_.skipped_sweeps += static_cast<std::uint64_t>(missed);
    }
    next_sweep_ = due + options_.sweep_interval * (missed + 1);
  }
  sweep_requested_ = false;
  const Duration allowed = std::max(options_.sweep_interval, kShortestSweepDeadline);
  sweep_ = paused_ ? Task<>() : sweep(allowed, kPatienceWithStragglers);
}

Instant FabricMonitor::start_due_work(Instant now) {
  const Instant wake = subnet_.start_due_work(now);
  if (!subnet_.is_connected()) return wake;
  ports_.start_due_work();
  return std::min(wake, extra_reads_.start_due_work(now));
}

Task<> FabricMonitor::sweep(Duration allowed, Duration patience) {
  std::string problem = co_await subnet_.connect();
  if (!problem.empty()) {
    rounds_.cancel();
    ports_.cancel();
  }
  if (source_) {
    const Instant started = subnet_.now();
    const ImportResult imported = import_totals(*source_, subnet_, totals_);
    sweep_stats_.last_sweep_duration = subnet_.now() - started;
    sweep_stats_.ports_read = imported.ports;
    sweep_stats_.discovery_problem = std::exchange(problem, imported.problem);
    if (subnet_.is_connected()) co_await subnet_.follow_up_sweep();
    if (subnet_.is_connected()) subnet_.end_sweep(started);
  } else if (problem.empty()) {
    problem = co_await read_ports(allowed, patience);
  }
  has_seen_fabric_ |= subnet_.is_connected() || problem.empty();
  sweep_stats_.fabric_up = problem.empty();
  sweep_stats_.problem = problem;
  if (!problem.empty()) co_return;
  ++sweep_stats_.sweeps;
  sweep_stats_.last_sweep_time = subnet_.wall_time();
}

Task<std::string> FabricMonitor::read_ports(Duration allowed, Duration patience) {
  const Instant started = subnet_.now();
  const bool in_time = co_await ports_.run(started + allowed, patience);
  sweep_stats_.skipped_sweeps += in_time ? 0 : 1;
  sweep_stats_.last_sweep_duration = subnet_.now() - started;
  watch_.sweep_ended(subnet_.now() - started, subnet_.topology());

  co_await subnet_.follow_up_sweep();
  const Task<> verifying = agents_.verify_unserved_readings();
  const auto verified = [&] { return verifying.done(); };
  co_await subnet_.pipeline().wait_for(verified, subnet_.now() + allowed / 2);
  const PortTally tally = ports_.take_tally();
  sweep_stats_.ports_read = tally.read;
  sweep_stats_.ports_failed = tally.failed;
  sweep_stats_.ports_late = tally.late;
  co_return subnet_.end_sweep(started);
}

Task<bool> FabricMonitor::collect(CollectorId id) {
  const bool counted =
      co_await read_optional_banks(optional_banks_of(id), subnet_, totals_, agents_, reader_);
  if (id->make == nullptr) co_return counted;
  const bool collected = co_await collectors_[id->name]->collect(subnet_, options_);
  co_return counted&& collected;
}

SweepResult FabricMonitor::publish(ServedValues values) {
  agents_.withdraw_unverified_counts();
  auto snapshot = std::make_shared<FabricSnapshot>(FabricSnapshot{subnet_.wall_time(), stats()});
  snapshot->topology =
      has_seen_fabric_ ? subnet_.publish([&](PortKey port) { return totals_[port].stamps().any; },
                                         std::bind_front(&FabricJudge::keeps, &judge_))
                       : std::make_shared<const Topology>();
  snapshot->findings = findings_.assess(*snapshot, options_.expected_topology);
  snapshot->verdicts = std::make_shared<Verdicts>();
  SweepResult result{snapshot};
  if (!has_seen_fabric_) return result;

  add_ports(*snapshot, subnet_, totals_, ports_, options_, values);
  result.events = totals_.publish(subnet_.topology());
  std::ranges::copy(subnet_.take_events(), std::back_inserter(result.events));
  Evidence evidence;
  for (const CollectorId id : all_collectors()) {
    if (options_.collectors.has(id) && id->make != nullptr)
      collectors_[id->name]->add_evidence(evidence, options_);
  }
  std::ranges::move(evidence.events, std::back_inserter(result.events));
  std::ranges::stable_sort(result.events, {}, &FabricEvent::before);
  std::ranges::move(std::exchange(repairs_, {}), std::back_inserter(result.events));
  snapshot->verdicts = judge_.judge(*snapshot, result.events, std::move(evidence));
  for (const PortKey port : judge_.take_unplanned()) subnet_.forget_link(port);
  for (const CollectorId id : all_collectors()) {
    if (!options_.collectors.has(id)) continue;
    result.reports.push_back(make_counter_report(snapshot, id));
    if (id->make != nullptr)
      result.reports.push_back(collectors_[id->name]->report(snapshot, result.events));
  }
  if (source_) result.reports.push_back(source_->report(snapshot->time));
  std::erase(result.reports, nullptr);
  return result;
}

MonitorStats FabricMonitor::stats() const {
  MonitorStats stats = sweep_stats_;
  static_cast<SubnetStats&>(stats) = subnet_.stats();
  // With another poller's totals, a fabric that cannot be reached only leaves the topology unknown.
  if (!sweep_stats_.discovery_problem.empty())
    stats.discovery_problem = sweep_stats_.discovery_problem;
  stats.paused = paused_;
  stats.extra_reads = extra_reads_.count();
  stats.clears = watch_.clears();
  stats.discarded_readings = totals_.discards();
  stats.discarded_readings[static_cast<std::size_t>(Discard::kWrongNode)] += stats.wrong_nodes;
  stats.discarded_readings[static_cast<std::size_t>(Discard::kUnverified)] +=
      stats.unverified_nodes;
  for (std::size_t domain = 0; domain < kClearDomains; ++domain) {
    stats.clear_roles[domain / kNodeTypes][domain % kNodeTypes] =
        source_ ? ClearRole::kNever : policy_.role(static_cast<ClearDomain>(domain));
  }
  for (const CollectorId id : {&kPortCountersCollector, &kExtendedCountersCollector}) {
    const bool success = stats.fabric_up && (stats.ports_read != 0 || stats.ports_failed == 0);
    if (options_.collectors.has(id))
      stats.collectors.push_back({id, success, stats.last_sweep_duration});
  }
  rounds_.append_statuses(stats.collectors);
  return stats;
}

// The message FabricState of docs/state.proto.
std::string FabricMonitor::state() {
  std::string bytes;
  if (!has_seen_fabric_) return bytes;
  // Untouched pages cost nothing, whereas growing would hold two copies at once.
  bytes.reserve(totals_.ledgers().size() * kAmpleSavedBytesPerPort);
  const Moment now = subnet_.moment();
  MessageWriter out(bytes);
  out.number(1, now.wall);
  out.message(2, [&](MessageWriter& part) { subnet_.topology().encode(part); });
  out.message(3, [&](MessageWriter& part) { totals_.encode(part, now); });
  out.message(4, [&](MessageWriter& part) { policy_.encode(part, now.instant); });
  out.message(6, [&](MessageWriter& part) { judge_.encode(part); });
  for (const auto& collector : collectors_) {
    MessageWriter section(out, 5);
    section.text(1, collector.first);
    section.message(2, [&](MessageWriter& part) { collector.second->save(part); });
  }
  return bytes;
}

void FabricMonitor::restore(std::string_view state) {
  const Message in(state);
  const Moment now = subnet_.moment();
  const UnixMillis wall_saved = in.number(1, kLatestUnixMillis);
  const std::chrono::milliseconds downtime(std::max(UnixMillis{0}, now.wall - wall_saved));
  const Moment saved{now.instant - downtime, wall_saved};
  subnet_.restore(Topology::decode(in.message(2)), saved.wall);
  totals_.decode(in.message(3), saved, now);
  policy_.decode(in.message(4), saved.instant, now.instant);
  judge_.decode(in.message(6));
  in.for_each(5, [&](const Message& section) {
    const auto collector = collectors_.find(section.text(1));
    if (collector != collectors_.end()) collector->second->restore(section.message(2));
  });
}

}  // namespace ibfabric
