#include "collectors/monitor/rounds.h"

#include <algorithm>
#include <utility>

namespace ibfabric {

void Rounds::add(CollectorId id, std::function<Task<bool>()> start,
                 std::function<Task<>()> between) {
  rounds_.push_back({id, std::move(start), std::move(between)});
}

void Rounds::sweep_ended() {
  for (Round& round : rounds_) round.between_is_due = true;
}

Instant Rounds::advance(Instant now, bool may_start) {
  Instant wake = Instant::max();
  for (Round& round : rounds_) {
    if (!options_.collectors.has(round.id)) {
      round.running.reset();
      round.running_between = {};
      round.started.reset();
      round.status.reset();
      continue;
    }
    const auto due = [&] {
      return round.started ? *round.started + options_.interval_of(round.id) : now;
    };
    if (!round.running && may_start && now >= due()) {
      round.running_between = {};
      round.started = now;
      round.running = round.start();
    }
    if (round.running && round.running->done()) {
      round.status = {round.id, round.running->result(), now - round.started.value_or(now)};
      round.running.reset();
    }
    if (round.running || !may_start) continue;
    wake = std::min(wake, due());
    if (std::exchange(round.between_is_due, false) && round.running_between.done()) {
      round.running_between = round.start_between();
    }
  }
  return wake;
}

void Rounds::cancel() {
  for (Round& round : rounds_) {
    round.running_between = {};
    if (!round.running) continue;
    round.running.reset();
    round.started.reset();
  }
}

std::vector<CollectorId> Rounds::collectors() const {
  std::vector<CollectorId> ids(rounds_.size());
  std::ranges::transform(rounds_, ids.begin(), &Round::id);
  return ids;
}

void Rounds::append_statuses(std::vector<CollectorStatus>& statuses) const {
  for (const Round& round : rounds_) {
    if (round.status) statuses.push_back(*round.status);
  }
}

}  // namespace ibfabric
