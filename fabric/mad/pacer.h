#pragma once

#include <algorithm>

#include "fabric/clock.h"

namespace ibfabric {

// Spreads requests evenly, at so many a second.
class Pacer {
 public:
  // Time that went unused is made up for this long, since waits end on whole milliseconds.
  explicit Pacer(Duration slack = std::chrono::milliseconds(2)) : slack_(slack) {}

  Instant next_turn() const { return next_turn_; }

  void spend(Instant now, int requests, double per_second) {
    // The slack is paid for, so that no single second holds more than the budget.
    const double second = 1 + 2 * to_seconds(slack_);
    next_turn_ = std::max(next_turn_, now - slack_) + from_seconds(second * requests / per_second);
  }

 private:
  Duration slack_;
  Instant next_turn_{};
};

}  // namespace ibfabric
