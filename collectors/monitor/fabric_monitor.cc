#include "collectors/monitor/fabric_monitor.h"

#include <algorithm>

#include "collectors/links/topology_report.h"
#include "collectors/monitor/rounds.h"
#include "collectors/monitor/saved_fabric.h"
#include "collectors/monitor/snapshot_builder.h"
#include "collectors/port_counters/counter_report.h"
#include "collectors/reading/extra_reads.h"
#include "collectors/reading/foreign_import.h"
#include "collectors/reading/port_sweep.h"
#include "fabric/subnet/connection.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr std::array kOptionalCounters = {CollectorId::kDetails, CollectorId::kFec,
                                          CollectorId::kLanes};
// A sweep that finds trouble waits this long, at most, to publish its cause along with it.
constexpr Duration kLongestWaitForLinkChecks = 1s;
// What has been read is published after one interval, or after this long if that is shorter.
constexpr Duration kShortestSweepDeadline = 10s;
constexpr std::string_view kLockedOutProblem =
    "other nodes answer SMPs but no performance MAD: make this host a full member of their "
    "partition, or set --fabric.p-key";

}  // namespace

class FabricMonitor::Parts final : public FabricAccess {
 public:
  Parts(Transport& transport, Discoverer& discoverer, MonitorOptions options,
        std::vector<std::unique_ptr<FabricCollector>> collectors,
        std::unique_ptr<CounterSource> source)
      : pipeline_(transport, options.pipeline),
        state_(std::move(options)),
        collectors_(std::move(collectors)),
        source_(std::move(source)),
        connection_(pipeline_, discoverer, state_, links_) {
    for (const auto& collector : collectors_) {
      rounds_.add(
          collector->id(), [this, &collector] { return collector->collect(*this); },
          [this, &collector] { return collector->between_rounds(*this); });
    }
    if (source_) return;
    for (const CollectorId id : kOptionalCounters) {
      rounds_.add(id, [this, id] { return ports_.read_optional_counters(id); });
    }
  }

  Pipeline& pipeline() override { return pipeline_; }
  const MonitorOptions& options() const override { return state_.options; }
  const Topology& topology() const override { return state_.inventory.topology(); }
  const Routes& routes() override { return state_.inventory.routes(); }
  void distrust_lids() override { state_.distrust_lids(); }

  SavedFabric saved_form() { return {pipeline_, state_, policy_, collectors_}; }

  bool has_swept() const { return state_.stats.sweeps != 0; }

  std::optional<SweepResult> run_until(Instant limit) {
    for (Instant now = pipeline_.now();; now = pipeline_.now()) {
      if (!sweep_ && (sweep_requested_ || now >= next_sweep_)) start_sweep(now);
      if (sweep_ && sweep_->done()) {
        sweep_.reset();
        rounds_.sweep_ended();
        return publish();
      }
      if (now >= limit) return std::nullopt;
      pipeline_.run_once(std::min({limit, start_due_work(now), sweep_ ? limit : next_sweep_}));
    }
  }

  SweepResult read_once() {
    state_.raw_values = true;
    state_.options.clear = ClearMode::kNever;
    state_.options.retention = std::chrono::milliseconds(kLatestUnixMillis);
    for (const Task<> sweeping = sweep(); !sweeping.done();) {
      pipeline_.run_once(std::min(start_due_work(pipeline_.now()), pipeline_.now() + 1s));
    }
    if (connected_ && state_.stats.fabric_up) pipeline_.run(collect_once());
    return publish();
  }

  void reconfigure(MonitorOptions options) {
    if (sweep_started_) next_sweep_ += options.sweep_interval - state_.options.sweep_interval;
    next_sweep_ = std::max(next_sweep_, pipeline_.now());
    if (options.node_names != state_.options.node_names) state_.inventory.names_changed();
    pipeline_.set_options(options.pipeline);
    state_.options = std::move(options);
  }

  void set_paused(bool paused) {
    if (std::exchange(state_.stats.paused, paused) == paused) return;
    sweep_.reset();
    rounds_.cancel();
    ports_.cancel();
    extra_reads_.cancel();
    links_.cancel();
    connection_.cancel_discovery();
    connected_ = false;
    sweep_requested_ = true;
  }

  void sweep_now() { sweep_requested_ = true; }

 private:
  // The schedule is fixed: a long sweep does not shift it, and the slots it overruns are skipped.
  void start_sweep(Instant now) {
    const Duration interval = state_.options.sweep_interval;
    if (!sweep_started_) next_sweep_ = now;
    if (now >= next_sweep_) {
      const auto missed = (now - next_sweep_) / interval;
      // The first one includes a discovery.
      if (state_.stats.sweeps > 1)
        state_.stats.skipped_sweeps += static_cast<std::uint64_t>(missed);
      next_sweep_ += interval * (missed + 1);
    }
    sweep_started_ = true;
    sweep_requested_ = false;
    sweep_ = state_.stats.paused ? Task<>() : sweep();
  }

  Instant start_due_work(Instant now) {
    const bool active = connected_ && pipeline_.is_open();
    Instant wake = connection_.advance_discovery(now, active);
    const bool rounds_may_start = active && state_.stats.sweeps != 0 && !state_.raw_values;
    wake = std::min(wake, rounds_.advance(now, rounds_may_start));
    if (!active) return wake;
    ports_.start_due_work();
    links_.start_due_work();
    return std::min(wake, extra_reads_.start_due_work(now));
  }

  Task<> sweep() {
    MonitorStats& stats = state_.stats;
    // The P_Key may have moved to another place in the port's table.
    if (state_.locked_out) pipeline_.close();
    std::string problem = co_await connection_.check();
    connected_ = problem.empty();
    if (!connected_) {
      rounds_.cancel();
      ports_.cancel();
    }
    if (!connected_ && source_) stats.discovery_problem = problem;

    const Instant started = pipeline_.now();
    const Duration allowed =
        state_.raw_values ? 24h : std::max(state_.options.sweep_interval, kShortestSweepDeadline);
    if (source_) {
      problem = import_totals(*source_, state_, links_);
    } else if (connected_) {
      policy_.begin_sweep(started);
      co_await ports_.read_main_counters(started + allowed);
      policy_.end_sweep(started, pipeline_.now());
    }
    const Duration duration = pipeline_.now() - started;
    if (connected_) {
      const auto links_checked = [&] { return links_.caught_up(); };
      co_await pipeline_.wait_for(
          links_checked,
          pipeline_.now() + std::min(kLongestWaitForLinkChecks, state_.options.sweep_interval / 4));
    }
    if (connected_ && !source_) {
      co_await connection_.check_lids();
      reader_.agents().notice_moved_lids();
      const Task<> verifying = ports_.verify_unserved_readings();
      const auto verified = [&] { return verifying.done(); };
      co_await pipeline_.wait_for(verified, pipeline_.now() + allowed / 2);
      ports_.count_ports();
      state_.locked_out = state_.last_remote_answer < started && has_silent_agent_on_live_node();
      if (state_.locked_out) problem = kLockedOutProblem;
      if (!pipeline_.is_open()) problem = kDeviceLostProblem;
    }
    if (connected_ && !state_.raw_values) links_.recheck_troubled_links();

    stats.fabric_up = problem.empty();
    stats.problem = problem;
    if (!stats.fabric_up) co_return;
    reader_.agents().report_silences();
    ++stats.sweeps;
    stats.last_sweep_duration = duration;
    stats.last_sweep_time = pipeline_.wall_time();
  }

  bool has_silent_agent_on_live_node() const {
    return std::ranges::any_of(state_.agents, [&](const auto& entry) {
      return entry.second.silent && entry.second.answers_smps &&
             entry.first.guid != topology().local.guid;
    });
  }

  // SL2VL is left to its own command: it can take hours.
  Task<> collect_once() {
    const CollectorSet on = state_.options.collectors;
    for (const CollectorId id : kOptionalCounters) {
      if (on.has(id) && !source_) co_await ports_.read_optional_counters(id);
    }
    for (const auto& collector : collectors_) {
      if (on.has(collector->id()) && collector->id() != CollectorId::kSl2vl) {
        co_await collector->collect(*this);
      }
    }
  }

  SweepResult publish() {
    const UnixMillis now = pipeline_.wall_time();
    reader_.agents().withdraw_unverified_counts();
    update_stats();
    // Saved totals are served only once a sweep has checked the topology that was saved with them.
    if (state_.stats.sweeps == 0) {
      auto empty = std::make_shared<FabricSnapshot>(FabricSnapshot{now, state_.stats});
      empty->topology = std::make_shared<Topology>();
      return {std::move(empty)};
    }
    forget_expired_ports(now);
    SweepResult result{build_snapshot(state_, pipeline_.now(), now)};
    const CollectorSet on = state_.options.collectors;
    if (on.has(CollectorId::kLinks))
      result.reports.push_back(make_topology_report(result.snapshot));
    result.reports.push_back(make_counter_report(result.snapshot));
    for (const auto& collector : collectors_) {
      if (on.has(collector->id())) result.reports.push_back(collector->report(result.snapshot));
    }
    if (source_) result.reports.push_back(source_->report(now));
    std::erase(result.reports, nullptr);
    if (!state_.raw_values) result.state = saved_form().encode();
    result.events = std::exchange(state_.events, {});
    return result;
  }

  void update_stats() {
    MonitorStats& stats = state_.stats;
    stats.mads = pipeline_.stats();
    for (std::size_t scope = 0; scope < stats.clear_roles.size(); ++scope) {
      for (std::size_t type = 0; type < kNodeTypes; ++type) {
        const ClearDomain domain =
            domain_of(static_cast<ClearScope>(scope), static_cast<NodeType>(type));
        stats.clear_roles[scope][type] = source_ ? ClearRole::kNever : policy_.role(domain);
      }
    }
    stats.collectors.clear();
    for (const CollectorId id : {CollectorId::kPortCounters, CollectorId::kExtendedCounters}) {
      if (!state_.options.collectors.has(id)) continue;
      const bool success = stats.fabric_up && (stats.ports_read != 0 || stats.ports_failed == 0);
      stats.collectors.push_back({id, success, stats.last_sweep_duration});
    }
    rounds_.append_statuses(stats.collectors);
  }

  void forget_expired_ports(UnixMillis now) {
    state_.inventory.set_time(now);
    const bool any_expired = state_.inventory.settle(
        state_.options.retention, [&](PortKey port) { return state_.ledger[port].stamps().any; });
    if (!any_expired) return;
    std::erase_if(state_.ledger, [&](const auto& entry) {
      return entry.second.busy == 0 && topology().find(entry.first) == nullptr;
    });
    std::erase_if(state_.agents,
                  [&](const auto& entry) { return topology().find(entry.first.guid) == nullptr; });
    reader_.watch().forget_absent_ports();
  }

  // Tasks refer to what is declared before them, and are destroyed first.
  Pipeline pipeline_;
  FabricState state_;
  std::vector<std::unique_ptr<FabricCollector>> collectors_;
  std::unique_ptr<CounterSource> source_;
  ClearPolicy policy_{state_.options};
  LinkChecker links_{pipeline_, state_};
  FabricConnection connection_;
  PortReader reader_{pipeline_, state_, policy_, links_};
  PortSweep ports_{pipeline_, state_, reader_};
  ExtraReads extra_reads_{pipeline_, state_, reader_};
  Rounds rounds_{state_.options};
  std::optional<Task<>> sweep_;
  Instant next_sweep_{};
  bool sweep_started_ = false;
  bool sweep_requested_ = true;
  bool connected_ = false;
};

FabricMonitor::FabricMonitor(Transport& transport, Discoverer& discoverer, MonitorOptions options,
                             std::vector<std::unique_ptr<FabricCollector>> collectors,
                             std::unique_ptr<CounterSource> source)
    : parts_(std::make_unique<Parts>(transport, discoverer, std::move(options),
                                     std::move(collectors), std::move(source))) {}

FabricMonitor::~FabricMonitor() = default;

void FabricMonitor::restore(std::string_view state) { parts_->saved_form().decode(state); }

std::string FabricMonitor::state() const {
  return parts_->has_swept() ? parts_->saved_form().encode() : std::string();
}

std::optional<SweepResult> FabricMonitor::run_until(Instant limit) {
  return parts_->run_until(limit);
}

SweepResult FabricMonitor::read_once() { return parts_->read_once(); }

void FabricMonitor::reconfigure(MonitorOptions options) { parts_->reconfigure(std::move(options)); }

void FabricMonitor::set_paused(bool paused) { parts_->set_paused(paused); }

void FabricMonitor::sweep_now() { parts_->sweep_now(); }

}  // namespace ibfabric
