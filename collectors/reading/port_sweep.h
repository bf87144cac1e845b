#pragma once

#include <deque>
#include <list>
#include <unordered_map>
#include <unordered_set>

#include "collectors/reading/port_reader.h"

namespace ibfabric {

struct PortTally {
  std::uint64_t read = 0;
  std::uint64_t failed = 0;
  std::uint64_t late = 0;
};

// Reads the main counters of every port that can be reached, agent by agent.
class PortSweep {
 public:
  PortSweep(Subnet& subnet, Totals& totals, CounterAgents& agents, PortReader& reader,
            ClearPolicy& policy, const MonitorOptions& options)
      : subnet_(subnet),
        totals_(totals),
        agents_(agents),
        reader_(reader),
        policy_(policy),
        options_(options) {}

  // Visits every agent that is not still due a visit, and returns whether all could be begun by
  // `deadline`. It then waits for them for `patience`, and not at all for those known to be slow or
  // failing: their visits go on, into the next sweep.
  Task<bool> run(Instant deadline, Duration patience);
  void start_due_work();
  void cancel();

  // Of the visits since the last call.
  PortTally take_tally();
  // Its counters cannot be read, or cannot be shown to be its own.
  bool is_failing(PortKey agent) const;

 private:
  struct Progress {
    bool pending = false;
    bool was_slow = false;
    bool has_dead_twin = false;
    int failed_visits = 0;  // In a row.
    std::optional<PortTally> tally;
  };
  struct Queue {
    Priority priority;
    std::deque<PortKey> agents;
    std::size_t working = 0;
    std::list<Task<>> workers;
  };

  std::size_t most_workers(const Queue& queue) const;
  Task<> work(Queue& queue);
  Task<> visit_agent(PortKey key, Priority priority);
  BankSet banks_due(const Target& target, const PortLedger& ledger, bool has_dead_twin);

  Subnet& subnet_;
  Totals& totals_;
  CounterAgents& agents_;
  PortReader& reader_;
  ClearPolicy& policy_;
  const MonitorOptions& options_;
  std::uint64_t sweeps_ = 0;
  Duration patience_{};
  std::unordered_map<PortKey, Progress> progress_;
  std::unordered_set<PortKey> awaited_;
  Queue usual_{Priority::kSweep};
  Queue failing_{Priority::kBackground};
};

}  // namespace ibfabric
