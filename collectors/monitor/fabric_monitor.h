#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectors/collector.h"
#include "collectors/health/fabric_judge.h"
#include "collectors/links/findings_report.h"
#include "collectors/monitor/rounds.h"
#include "collectors/monitor/snapshot_builder.h"
#include "collectors/reading/extra_reads.h"

namespace ibfabric {

struct SweepResult {
  std::shared_ptr<const FabricSnapshot> snapshot;
  // Of each collector that is on.
  std::vector<std::shared_ptr<const Report>> reports;
  std::vector<FabricEvent> events;  // Since the last result.
};

// Everything that talks to one subnet. It has no thread: its owner calls run_until() in a loop.
class FabricMonitor {
 public:
  // Counters come from `source` if there is one, and otherwise from the ports themselves.
  FabricMonitor(Transport& transport, Discoverer& discoverer, MonitorOptions options,
                std::unique_ptr<CounterSource> source = nullptr);
  FabricMonitor(const FabricMonitor&) = delete;
  FabricMonitor& operator=(const FabricMonitor&) = delete;
  ~FabricMonitor() = default;

  // Only before the first run. Throws InputError, after which this monitor must not be used.
  void restore(std::string_view state);

  // To be saved before a result's reports are served, and at a stop. Empty before the first sweep.
  std::string state();

  // Returns at `limit`, or earlier with a result. There is one result every sweep interval, also
  // while paused and while the fabric is down.
  std::optional<SweepResult> run_until(Instant limit);

  // Instead of run_until(): discovers, reads everything once and reports the registers' own
  // values, unstamped. It never clears. On failure, the snapshot's stats hold the problem.
  // It may be repeated. Only totals have the read times by which congestion is judged.
  SweepResult read_once(ServedValues values = ServedValues::kRegisters);

  void reconfigure(MonitorOptions options);
  // While paused, no MAD is sent.
  void set_paused(bool paused);
  void sweep_now() { sweep_requested_ = true; }
  void discover_now() { subnet_.discover_now(); }
  // Both take either end of a link, and show in the next result.
  void mark_repaired(PortKey port);
  void forget_link(PortKey port) { subnet_.forget_link(port); }

 private:
  void start_sweep(Instant now);
  Instant start_due_work(Instant now);
  Task<> sweep(Duration allowed, Duration patience);
  Task<std::string> read_ports(Duration allowed, Duration patience);
  Task<bool> collect(CollectorId id);
  SweepResult publish(ServedValues values);
  MonitorStats stats() const;

  // Each part owns its data, and may use only the parts above it. Tasks are destroyed first.
  MonitorOptions options_;
  Subnet subnet_;
  Totals totals_;
  std::unique_ptr<CounterSource> source_;
  ClearPolicy policy_{options_};
  RegisterWatch watch_{options_, policy_};
  CounterAgents agents_{subnet_, totals_};
  PortReader reader_{subnet_, totals_, agents_, policy_, watch_};
  PortSweep ports_{subnet_, totals_, agents_, reader_, policy_, options_};
  ExtraReads extra_reads_{subnet_, totals_, agents_, reader_, watch_, options_};
  FindingsCache findings_;
  FabricJudge judge_{options_};
  std::vector<FabricEvent> repairs_;
  std::map<std::string_view, std::unique_ptr<Collector>> collectors_;  // By name.
  Rounds rounds_{options_};
  std::optional<Task<>> sweep_;

  std::optional<Instant> next_sweep_;
  bool sweep_requested_ = true;
  bool paused_ = false;
  // Saved totals are served only once the topology that was saved with them has been checked.
  bool has_seen_fabric_ = false;
  bool after_first_sweep_ = true;  // That includes a discovery, so its overrun does not count.
  MonitorStats sweep_stats_;       // The parts' own are added when it is published.
};

}  // namespace ibfabric
