#pragma once

#include <algorithm>
#include <optional>

#include "fabric/clock.h"

namespace ibfabric {

// Prometheus refuses samples that are further ahead of its own clock.
inline constexpr Duration kFurthestAcceptedFuture = std::chrono::minutes(10);

// The time that samples are stamped with. Rates are worked out from it, so when the wall clock
// steps back, this one carries on, 2% slow, until the wall clock has caught up.
class SampleClock {
 public:
  UnixMillis time(Instant now, UnixMillis wall) {
    if (last_) {
      const Duration elapsed = now - last_->first;
      const Duration lost = elapsed - std::chrono::milliseconds(wall - last_->second);
      // Less is the rounding of the wall time, or a delay between reading the two clocks.
      if (std::chrono::abs(lost) > std::chrono::milliseconds(100)) lead_ += lost;
      lead_ = std::max(lead_ - elapsed / 50, Duration());
    }
    last_ = {now, wall};
    if (lead_ > kFurthestAcceptedFuture) lead_ = {};
    return wall + to_millis(lead_);
  }

  // Puts it further ahead of the wall clock, as it was before a restart.
  void add_lead(Duration lead) { lead_ += lead; }

 private:
  std::optional<std::pair<Instant, UnixMillis>> last_;
  Duration lead_{};
};

}  // namespace ibfabric
