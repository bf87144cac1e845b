#pragma once

#include <array>

#include "collectors/reading/port_reader.h"

namespace ibfabric {

// Reads ports between sweeps, when their narrow registers cannot wait, within a budget of MADs.
class ExtraReads {
 public:
  ExtraReads(Pipeline& pipeline, FabricState& state, PortReader& reader)
      : pipeline_(pipeline), state_(state), reader_(reader) {}

  // Returns when it next has something to start, unless a reply comes first.
  Instant start_due_work(Instant now);
  void cancel() { workers_ = {}; }

 private:
  Task<> read(RegisterWatch::DueRead due);
  void spend(int mads);

  Pipeline& pipeline_;
  FabricState& state_;
  PortReader& reader_;
  Instant budget_spent_until_{};
  static constexpr std::size_t kWorkers = 16;
  std::array<Guid, kWorkers> nodes_{};  // That each worker is reading, or 0.
  std::array<Task<>, kWorkers> workers_;
};

}  // namespace ibfabric
