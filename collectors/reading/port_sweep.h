#pragma once

#include <deque>
#include <list>
#include <set>
#include <vector>

#include "collectors/reading/port_reader.h"

namespace ibfabric {

// Visits every port that can be reached: for the main counters, or for an optional collector's.
class PortSweep {
 public:
  PortSweep(Pipeline& pipeline, FabricState& state, PortReader& reader)
      : pipeline_(pipeline), state_(state), reader_(reader) {}

  // Visits every agent that is not still due a visit. It ends at `deadline` at the latest, and
  // does not wait for agents that are slow or failing: their visits go on, into the next sweep.
  Task<> read_main_counters(Instant deadline);
  // After a doubt about LIDs, checks those that this sweep's counts came through.
  Task<> verify_unserved_readings();
  void start_due_work();
  void cancel();
  // Sets the numbers of ports read, failed and late.
  void count_ports();

  // For details, fec or lanes. Fails if there were ports to read and none could be.
  Task<bool> read_optional_counters(CollectorId collector);

 private:
  struct Tally {
    std::uint64_t read = 0;
    std::uint64_t failed = 0;
  };

  struct Queue {
    Priority priority;
    std::deque<PortKey> agents;
    std::size_t working = 0;
    std::list<Task<>> workers;
  };

  // Switches come first, as they take the longest.
  std::vector<PortKey> reachable_agents();
  std::vector<PortKey> ports_of(PortKey agent) const;
  std::size_t most_workers(const Queue& queue) const;
  Task<> work(Queue& queue);
  Task<> read_main(PortKey key, Priority priority);
  Task<> read_optional(PortKey agent, CollectorId collector, Tally& tally);
  BankSet main_banks(const Target& target) const;
  BankSet optional_banks(const Target& target, CollectorId collector) const;

  Pipeline& pipeline_;
  FabricState& state_;
  PortReader& reader_;
  std::set<PortKey> awaited_;
  Queue usual_{Priority::kSweep};
  Queue failing_{Priority::kBackground};
};

}  // namespace ibfabric
