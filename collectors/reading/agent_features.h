#pragma once

#include <optional>

#include "collectors/counting/counter_table.h"

namespace ibfabric {

// Which registers a performance agent has. A booting device refuses what it has, so a feature is
// given up only when it has been missing for minutes.
class AgentFeatures {
 public:
  // Nothing until the agent has been asked.
  std::optional<Features> current() const { return current_; }
  Features seen() const { return seen_; }
  bool is_due(Instant now) const { return !current_ || now >= due_; }
  bool refuses_wide() const { return wide_refused_since_.has_value(); }

  // What an earlier run has seen.
  void remember(Features features);
  // Takes an answer to ClassPortInfo, or 0 for a refusal.
  void learn(Features offered, Instant now);
  // How a request for PortCountersExtended went.
  void note_wide(bool answered, Instant now);
  // Whatever answers next may be other firmware, or another device.
  void forget();

 private:
  std::optional<Features> current_;
  Features seen_ = 0;
  Instant due_{};
  std::optional<Instant> fewer_since_;
  std::optional<Instant> wide_refused_since_;
};

}  // namespace ibfabric
