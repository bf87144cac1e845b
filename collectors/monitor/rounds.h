#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "collectors/metric.h"
#include "collectors/monitor_options.h"
#include "fabric/mad/task.h"

namespace ibfabric {

// Runs each optional collector on its own interval, beside the sweep.
class Rounds {
 public:
  explicit Rounds(const MonitorOptions& options) : options_(options) {}

  void add(CollectorId id, std::function<Task<bool>()> start, std::function<Task<>()> between = {});
  // Lets the next advance() start what idle collectors do between their rounds.
  void sweep_ended();
  // Returns when it next has something to start, unless a round ends first.
  Instant advance(Instant now, bool may_start);
  // Rounds that are cut short start again as soon as they may.
  void cancel();
  // Of the collectors that are on and have finished a round.
  std::vector<CollectorId> collectors() const;
  void append_statuses(std::vector<CollectorStatus>& statuses) const;

 private:
  struct Round {
    CollectorId id;
    std::function<Task<bool>()> start;
    std::function<Task<>()> start_between;
    std::optional<Task<bool>> running;
    Task<> running_between;
    bool between_is_due = false;
    std::optional<Instant> started;
    std::optional<CollectorStatus> status;
  };

  const MonitorOptions& options_;
  std::vector<Round> rounds_;
};

}  // namespace ibfabric
