#pragma once

#include <atomic>

#include "fabric/clock.h"

namespace ibfabric {

// Tells other threads for how long one thread has been at its current step.
class BusyTimer {
 public:
  void start() { since_ = std::chrono::steady_clock::now(); }
  void stop() { since_ = Instant::max(); }
  bool exceeds(Duration limit) const {
    return since_.load() < std::chrono::steady_clock::now() - limit;
  }

 private:
  std::atomic<Instant> since_ = Instant::max();
};

}  // namespace ibfabric
