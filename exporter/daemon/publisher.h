#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "exporter/daemon/busy_timer.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/state/state_store.h"

namespace ibfabric {

// Leaves only the gauges, for when the totals could not be saved and so may not be served.
void withhold_totals(Publication& publication);

// Saves a producer's state and only then serves its totals, on a thread of its own, so that a slow
// disk or renderer never delays a sweep.
class Publisher {
 public:
  Publisher(StateStore& store, PublicationSlot& slot);
  Publisher(const Publisher&) = delete;
  Publisher& operator=(const Publisher&) = delete;
  // Saves the state that still waits.
  ~Publisher();

  // Replaces a round that still waits. An empty state means that the last one still holds.
  void submit(Publication publication, std::string state);
  // Nothing is published after this.
  void finish(std::string state);
  bool is_stuck(Duration limit) const { return busy_.exceeds(limit); }

 private:
  void run();

  StateStore& store_;
  PublicationSlot& slot_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Publication> publication_;
  std::string state_;
  bool stopping_ = false;
  BusyTimer busy_;
  std::thread thread_;
};

}  // namespace ibfabric
