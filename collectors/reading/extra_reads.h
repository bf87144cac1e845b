#pragma once

#include <array>

#include "collectors/reading/port_reader.h"

namespace ibfabric {

// Reads ports between sweeps, when their narrow registers cannot wait, within a budget of MADs.
class ExtraReads {
 public:
  ExtraReads(Subnet& subnet, Totals& totals, CounterAgents& agents, PortReader& reader,
             RegisterWatch& watch, const MonitorOptions& options)
      : subnet_(subnet),
        totals_(totals),
        agents_(agents),
        reader_(reader),
        watch_(watch),
        options_(options) {}

  // Returns when it next has something to start, unless a reply comes first.
  Instant start_due_work(Instant now);
  void cancel() { workers_ = {}; }
  std::uint64_t count() const { return count_; }

 private:
  Task<> read(RegisterWatch::DueRead due);

  Subnet& subnet_;
  Totals& totals_;
  CounterAgents& agents_;
  PortReader& reader_;
  RegisterWatch& watch_;
  const MonitorOptions& options_;
  Pacer pacer_{std::chrono::milliseconds(20)};  // Reads that fall due together need not queue.
  std::uint64_t count_ = 0;
  static constexpr std::size_t kWorkers = 16;
  std::array<Guid, kWorkers> nodes_{};  // That each worker is reading, or 0.
  std::array<Task<>, kWorkers> workers_;
};

}  // namespace ibfabric
