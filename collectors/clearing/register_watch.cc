#include "collectors/clearing/register_watch.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr Duration kShortestReadInterval = 50ms;
// Reading again after this share of the time to fill allows for a rate two thirds higher.
constexpr double kShareOfTimeToFill = 0.6;
constexpr double kRateHalfLifeSeconds = 60;
// A register found full has filled at some unknown time since its last reading.
constexpr double kRateGuessWhenFull = 4;
// A Set that has not taken effect by now never will.
constexpr Duration kLatestClearEffect = 2s;
constexpr Duration kShortestClearPause = 250ms;
constexpr Duration kLongestClearPause = 5min;

constexpr Duration kRestAfterFailedTrial = 1h;
constexpr Duration kCloseWatchInterval = 100ms;
// In a longer gap, a register could be cleared and fill again unseen.
constexpr Duration kLongestCloseWatchGap = 1s;

bool can_clear(const WireField& field) { return field.select != WireField::kNoSelect; }

}  // namespace

void RegisterWatch::observe(const Target& target, PortLedger& ledger, Bank bank,
                            std::optional<Instant> previous_read,
                            std::span<const RegisterChange> changes) {
  const Instant now = ledger.read_time(bank);
  const Instant previous = previous_read.value_or(now);
  for (const RegisterChange& change : changes) {
    if (!change.fell || change.implausible) continue;
    const bool ours = !row_of(bank).is_wide && attribute_fall(target, change, previous, now);
    const Clearer clearer = ours ? Clearer::kExporter : Clearer::kOther;
    ledger.count_clear(change, clearer, now);
    ++clears_[static_cast<std::size_t>(clearer)];
  }
  for (const Account& account : ledger.accounts()) {
    const WireField& field = counter_table()[account.counter].narrow;
    if (field.bank != bank || !can_clear(field) || !ledger.depends_on_narrow(account)) continue;
    const auto change = std::ranges::find(changes, account.counter, &RegisterChange::counter);
    follow(target, account, change != changes.end() ? change->step : 0, now - previous, now);
  }
}

bool RegisterWatch::attribute_fall(const Target& target, const RegisterChange& change,
                                   Instant previous_read, Instant now) {
  const WireField& field = counter_table()[change.counter].narrow;
  double rate = 0;
  if (const auto entry = watched_.find({target.port, change.counter}); entry != watched_.end()) {
    Watched& watched = entry->second;
    watched.clear_pause = {};
    if (std::exchange(watched.our_clear, std::nullopt)) {
      if (change.previous == field.bits.highest()) watched.rate_unknown_since = now;
      return true;
    }
    watched.full_since.reset();
    watched.trial = Trial::kNone;
    rate = watched.peak_rate;
  }
  // A replica clears as soon as a register is nearly full, often before we have seen it so.
  const double reached =
      static_cast<double>(change.previous) + rate * to_seconds(now - previous_read);
  if (can_clear(field) && is_nearly_full(field.bits, reached)) {
    policy_.saw_fall(domain_of(change.counter, target.node_type), target.port, target.peer,
                     previous_read, now);
  }
  return false;
}

void RegisterWatch::follow(const Target& target, const Account& account, std::uint64_t step,
                           Duration elapsed, Instant now) {
  const Key key{target.port, account.counter};
  const BitField bits = counter_table()[key.second].narrow.bits;
  const auto room = static_cast<double>(bits.highest() - account.narrow.last);
  const bool nearly_full = is_nearly_full(bits, static_cast<double>(account.narrow.last));
  const Duration regular =
      std::max(options_.interval_of(counter_table()[key.second].collector), last_sweep_duration_);
  const double horizon = to_seconds(regular);
  const double seconds = to_seconds(std::max(elapsed, kShortestReadInterval));
  const double rate = static_cast<double>(step) / seconds * (room == 0 ? kRateGuessWhenFull : 1);

  auto entry = watched_.find(key);
  if (entry == watched_.end()) {
    if (!nearly_full && rate * horizon < room * kShareOfTimeToFill) return;
    entry = watched_.try_emplace(key).first;
  }
  Watched& watched = entry->second;
  const double fading = room == 0 ? 1 : std::exp2(-seconds / kRateHalfLifeSeconds);
  watched.peak_rate = std::max(rate, watched.peak_rate * fading);
  if (watched.our_clear && now - *watched.our_clear > kLatestClearEffect) watched.our_clear.reset();

  Duration pause = Duration::max();
  if (leave_alone(key, domain_of(key.second, target.node_type), watched, room, elapsed, now)) {
    pause = kCloseWatchInterval;
  } else if (watched.our_clear) {
    pause = kLatestClearEffect / 4;
  }
  if (!nearly_full && watched.peak_rate * horizon > room * kShareOfTimeToFill) {
    pause = std::min(pause, from_seconds(room * kShareOfTimeToFill / watched.peak_rate));
  }
  if (watched.rate_unknown_since) {
    // Some firmware refreshes its counters only now and then, so one quick look is not enough.
    const Duration longer = 2 * (now - *watched.rate_unknown_since);
    if (nearly_full || longer >= regular) watched.rate_unknown_since.reset();
    if (watched.rate_unknown_since) pause = std::min(pause, longer);
  }
  std::optional<Instant> due;
  if (pause != Duration::max()) due = now + std::max(pause, kShortestReadInterval);
  schedule(key, watched, due);

  // Its rate is worth keeping for as long as it could matter in the next cycle.
  const auto capacity = static_cast<double>(bits.highest());
  if (!nearly_full && !due && watched.peak_rate * horizon < capacity / 16) watched_.erase(entry);
}

// Returns whether the register is one of the few that are left alone and watched closely, to see
// whether another manager clears them.
bool RegisterWatch::leave_alone(const Key& key, ClearDomain domain, Watched& watched, double room,
                                Duration elapsed, Instant now) {
  auto& left_alone = left_alone_[static_cast<std::size_t>(domain)];
  const BitField bits = counter_table()[key.second].narrow.bits;
  const bool nearly_full = is_nearly_full(bits, static_cast<double>(bits.highest()) - room);
  const bool was_left_alone = left_alone.erase(key) != 0;
  if (watched.trial == Trial::kCleared) {
    if (!nearly_full && now - watched.last_clear <= watched.longest_gap) return true;
    watched.trial = Trial::kNone;
    if (nearly_full) {
      watched.unfit_until = now + kRestAfterFailedTrial;
    } else {
      policy_.take_role(domain, now);
    }
    return false;
  }
  watched.trial = Trial::kNone;
  if (!nearly_full || now < watched.unfit_until) return false;

  // One that has stopped answering gives up its place.
  std::erase_if(left_alone,
                [&](const auto& other) { return now - other.second > kLongestCloseWatchGap; });
  const bool would_fill =
      !was_left_alone && watched.peak_rate * 1.5 * to_seconds(options_.clear_grace) > room;
  if (left_alone.size() >= policy_.registers_to_watch(domain, would_fill, now)) return false;
  left_alone[key] = now;
  if (!was_left_alone || !watched.full_since || elapsed > kLongestCloseWatchGap) {
    watched.full_since = now;
    watched.longest_gap = {};
  } else {
    watched.longest_gap = std::max(watched.longest_gap, elapsed);
  }
  if (policy_.is_neglected(domain, *watched.full_since, now)) watched.trial = Trial::kDue;
  return true;
}

void RegisterWatch::schedule(const Key& key, Watched& watched, std::optional<Instant> due) {
  if (watched.due) schedule_.erase({*watched.due, key});
  watched.due = due;
  if (due) schedule_.emplace(*due, key);
}

CounterSet RegisterWatch::due_for_clearing(const Target& target, const PortLedger& ledger,
                                           Bank bank) const {
  const auto may_clear = [&](CounterId counter) {
    const ClearDomain domain = domain_of(counter, target.node_type);
    const auto entry = watched_.find({target.port, counter});
    if (entry == watched_.end()) return policy_.may_clear(domain);
    const Watched& watched = entry->second;
    if (ledger.read_time(bank) < watched.last_clear + watched.clear_pause) return false;
    return watched.trial == Trial::kDue ||
           (policy_.may_clear(domain) &&
            !left_alone_[static_cast<std::size_t>(domain)].contains(entry->first));
  };
  CounterSet due;
  for (const Account& account : ledger.accounts()) {
    const CounterRow& row = counter_table()[account.counter];
    if (row.narrow.bank == bank && can_clear(row.narrow) &&
        is_nearly_full(row.narrow.bits, static_cast<double>(account.narrow.last)) &&
        ledger.depends_on_narrow(account) && options_.collectors.has(row.collector) &&
        may_clear(account.counter)) {
      due[account.counter] = true;
    }
  }
  return due;
}

void RegisterWatch::expect_clear(PortKey port, const CounterSet& counters, Instant now) {
  for (std::size_t id = 0; id < counter_table().size(); ++id) {
    if (!counters[id]) continue;
    Watched& watched = watched_[{port, static_cast<CounterId>(id)}];
    watched.our_clear = watched.last_clear = now;
    if (watched.trial == Trial::kDue) watched.trial = Trial::kCleared;
    watched.clear_pause =
        std::clamp(watched.clear_pause * 2, kShortestClearPause, kLongestClearPause);
  }
}

std::optional<std::pair<Instant, RegisterWatch::DueRead>> RegisterWatch::next_due(
    std::span<const Guid> busy) const {
  for (const auto& [due, key] : schedule_) {
    if (std::ranges::count(busy, key.first.guid) == 0) return {{due, {key.first, key.second}}};
  }
  return std::nullopt;
}

void RegisterWatch::take(const DueRead& read) {
  const Key key{read.port, read.counter};
  schedule(key, watched_[key], std::nullopt);
}

void RegisterWatch::sweep_ended(Duration duration, const Topology& topology) {
  last_sweep_duration_ = duration;
  const auto absent = [&](const Key& key) { return topology.find(key.first) == nullptr; };
  std::erase_if(schedule_, [&](const auto& entry) { return absent(entry.second); });
  std::erase_if(watched_, [&](const auto& entry) { return absent(entry.first); });
}

}  // namespace ibfabric
