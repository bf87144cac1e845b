#include "collectors/health/link_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "collectors/counting/running_total.h"

namespace ibfabric {
namespace {

constexpr UnixMillis kMinute = 60'000;
constexpr UnixMillis kDiscardWindow = 15 * kMinute;
constexpr UnixMillis kErrorBucketsPerWindow = 24;
constexpr double kWaitAverageMillis = 150'000;
// A host's links do not all go down at once when it is shut down.
constexpr UnixMillis kLongestShutdown = 5 * kMinute;
constexpr std::size_t kMostEvents = 20;
constexpr std::size_t kMostDrops = 200;
// By Excuse, within the flap window. One reboot can drop a link three times.
constexpr std::array<int, 3> kExcusedDrops = {0, 4, 48};
constexpr std::size_t kSeenInTopology = 2;

const CounterId kSymbolErrors = counter_named("symbol_errors");
const CounterId kRecoveries = counter_named("link_error_recoveries");
const CounterId kLinkDowned = counter_named("link_downed");
const CounterId kReceiveErrors = counter_named("receive_errors");
const CounterId kDiscards = counter_named("transmit_discards");
const CounterId kIntegrityErrors = counter_named("local_link_integrity_errors");
const CounterId kOverruns = counter_named("excessive_buffer_overrun_errors");

int error_threshold(CounterId counter, bool is_fast, const HealthOptions& options) {
  if (counter == kSymbolErrors) return is_fast ? options.fast_symbol_errors : options.symbol_errors;
  if (counter == kReceiveErrors) return options.receive_errors;
  return counter == kRecoveries ? options.link_recoveries : options.integrity_errors;
}

// These can be part of a boot, or pass by themselves.
bool is_state(Fault fault) { return fault >= Fault::kDown && fault <= Fault::kDegraded; }

// "30000 symbol errors at leaf01, 1 receive error at gpu01 mlx5_0"
std::string describe(std::span<const ErrorCount> counts, const LinkState& state) {
  std::string text;
  for (const auto& [end, counter, count] : counts) {
    std::string name(counter_table()[counter].name);
    std::ranges::replace(name, '_', ' ');
    if (count == 1)
      name = counter == kRecoveries ? "link error recovery" : name.substr(0, name.size() - 1);
    text += fmt::format("{}{} {} at {}", text.empty() ? "" : ", ", count, name,
                        state.names[static_cast<std::size_t>(end)]);
  }
  return text;
}

}  // namespace

bool is_physical_error(CounterId counter) {
  return counter == kSymbolErrors || counter == kRecoveries || counter == kReceiveErrors ||
         counter == kIntegrityErrors || counter == kOverruns;
}

double wait_share(std::uint64_t ticks, UnixMillis elapsed, std::uint64_t bytes_per_second) {
  const double capacity =
      static_cast<double>(bytes_per_second) * static_cast<double>(elapsed) / 1000;
  return std::min(1.0, 8 * static_cast<double>(ticks) / capacity);
}

bool is_fast_link(std::uint64_t bytes_per_second) { return bytes_per_second > 100'000'000'000 / 8; }

void LinkHistory::note(const FabricEvent& event, End end, const Standards& standards) {
  const CounterId counter = event.counter;
  if (event.kind == EventKind::kErrors && counter == kLinkDowned) {
    return note_drops(static_cast<std::size_t>(end), event.increase, standards);
  }
  if (event.kind == EventKind::kErrors) {
    if (!is_physical_error(counter) && counter != kDiscards) return;
    errors_.push_back({{end, counter, event.increase}, standards.now});
  } else if (event.kind == EventKind::kErrorsFound) {
    const std::uint64_t full = counter_table()[counter].narrow.bits.highest();
    const auto many = std::min(full, static_cast<std::uint64_t>(standards.options.old_errors));
    if (!is_physical_error(counter) || event.increase < many) return;
    std::erase_if(old_errors_,
                  [&](const ErrorCount& old) { return old.end == end && old.counter == counter; });
    old_errors_.push_back({end, counter, event.increase});
  } else if (event.kind == EventKind::kLinkDown) {
    note_drops(kSeenInTopology, 1, standards);
  } else if (event.kind == EventKind::kDownOnPurpose && !drops_.empty()) {
    drops_.back().excuse = Excuse::kRestart;
  } else if (event.kind == EventKind::kMapChanged) {
    map_changed_ = standards.now;
  } else if (event.kind == EventKind::kRepaired || event.kind == EventKind::kCableReplaced) {
    *this = {};
    // The repair's own drop may not have been reported yet.
    last_unsettled_ = standards.now;
    drops_reported_.fill(1);
  } else if (event.kind == EventKind::kErrorsCleared || event.kind == EventKind::kRestarted) {
    return;
  }
  remember(event, end);
}

void LinkHistory::note_drops(std::size_t source, std::uint64_t count, const Standards& standards) {
  const std::uint64_t known = std::ranges::max(drops_reported_);
  drops_reported_[source] += std::min<std::uint64_t>(count, kMostDrops);
  const Excuse excuse = is_booting(standards.now) && boot_excuse_ == Excuse::kRestart
                            ? Excuse::kRestart
                            : Excuse::kNone;
  const std::uint64_t news = std::ranges::max(drops_reported_) - known;
  drops_.insert(drops_.end(), news, {standards.now, excuse});
  if (drops_.size() > kMostDrops) drops_.erase(drops_.begin(), drops_.end() - kMostDrops);
  last_unsettled_ = standards.now;
  if (news != 0 && source != kSeenInTopology) {
    remember({.kind = EventKind::kLinkDown, .before = standards.now, .increase = news}, End::kNear);
  }
}

void LinkHistory::excuse_drops(Excuse excuse) {
  // An adapter that has counted the drop has not restarted since.
  const bool far_end_counted = drops_reported_[static_cast<std::size_t>(End::kFar)] != 0;
  if (excuse == Excuse::kMaybeRestart && far_end_counted) excuse = Excuse::kNone;
  const auto recent = std::min<std::size_t>(std::ranges::max(drops_reported_), drops_.size());
  for (Drop& drop : std::span(drops_).last(recent)) {
    if (drop.excuse != Excuse::kRestart) drop.excuse = excuse;
  }
}

void LinkHistory::note_boot(Excuse excuse, const Standards& standards) {
  if (!is_booting(standards.now)) {
    boot_began_ = standards.now;
    boot_excuse_ = Excuse::kNone;
  }
  boot_ends_ = standards.now + to_millis(standards.options.boot_time);
  boot_excuse_ = std::max(boot_excuse_, excuse);
  excuse_drops(boot_excuse_);
}

void LinkHistory::note_waiting(End end, double share, UnixMillis elapsed,
                               const Standards& standards) {
  const bool at_once = standards.options.hold == Duration();
  double& average = wait_shares_[static_cast<std::size_t>(end)];
  average += (share - average) *
             (at_once ? 1 : -std::expm1(-static_cast<double>(elapsed) / kWaitAverageMillis));
  if (400 * std::max(share, average) < standards.options.congestion_percent) average = 0;
}

void LinkHistory::remember(const FabricEvent& event, End end) {
  // Errors that go on are one event, and so is a drop that is both counted and seen.
  for (auto position = events_.size(); position-- != 0;) {
    LinkEvent& last = events_[position];
    const bool same = last.kind == event.kind && last.counter == event.counter;
    if (same && event.kind == EventKind::kLinkDown && event.increase == 0) return;
    if (last.kind != EventKind::kErrors) break;
    if (!same || last.end != end) continue;
    last.time = event.before;
    last.increase = RunningTotal::saturating_add(last.increase, event.increase);
    return;
  }
  if (events_.size() >= kMostEvents) events_.erase(events_.begin());
  events_.push_back({event.kind, end, event.counter, event.before, event.increase, event.detail});
}

void LinkHistory::settle_errors(bool beside_drop, const Standards& standards) {
  const bool at_once = standards.options.hold == Duration();
  std::vector<Errors> kept;
  for (Errors errors : errors_) {
    if (errors.standing == Standing::kNew && !at_once) {
      errors.standing = Standing::kHeld;
    } else if (errors.standing >= Standing::kHeld) {
      errors.standing = beside_drop ? Standing::kBesideDrop : Standing::kCounted;
    }
    const bool discards = errors.counter == kDiscards;
    const UnixMillis window = discards ? kDiscardWindow : to_millis(standards.options.error_window);
    if (errors.time <= standards.now - window) continue;
    const UnixMillis width =
        discards ? kMinute : std::max(window / kErrorBucketsPerWindow, UnixMillis{1});
    const auto bucket = [&](const Errors& each) {
      return std::tuple(each.time / width, each.end, each.counter, each.standing);
    };
    const auto same = std::ranges::find(kept.rbegin(), kept.rend(), bucket(errors), bucket);
    if (same == kept.rend()) {
      kept.push_back(errors);
    } else {
      same->count = RunningTotal::saturating_add(same->count, errors.count);
    }
  }
  errors_ = std::move(kept);
}

void LinkHistory::count_drops(const Standards& standards) {
  const UnixMillis oldest = standards.now - to_millis(standards.options.flap_window);
  std::erase_if(drops_, [&](const Drop& drop) { return drop.time <= oldest; });
  std::erase_if(events_,
                [&](const LinkEvent& event) { return event.time <= oldest && faults_.empty(); });
  // The host's other links get time to drop too.
  const UnixMillis newest = standards.now - to_millis(standards.options.hold);
  counted_drops_ = 0;
  std::array<int, 3> allowed = kExcusedDrops;
  for (const Drop& drop : drops_) {
    if (drop.time <= newest && allowed[static_cast<std::size_t>(drop.excuse)]-- <= 0)
      ++counted_drops_;
  }
}

// A link that trains has errors, which are held against it only if it does so all the time.
std::vector<ErrorCount> LinkHistory::counted_errors() const {
  std::map<std::pair<End, CounterId>, std::uint64_t> sums;
  for (const Errors& errors : errors_) {
    if (errors.standing == Standing::kCounted ||
        (errors.standing == Standing::kBesideDrop && has(Fault::kFlapping))) {
      std::uint64_t& sum = sums[{errors.end, errors.counter}];
      sum = RunningTotal::saturating_add(sum, errors.count);
    }
  }
  std::vector<ErrorCount> counts;
  counts.reserve(sums.size());
  for (const auto& [key, count] : sums) counts.push_back({key.first, key.second, count});
  return counts;
}

void LinkHistory::find_error_faults(const LinkState& state, const Standards& standards,
                                    std::vector<LinkFault>& found) const {
  const HealthOptions& options = standards.options;
  std::vector<ErrorCount> counts = counted_errors();
  std::erase_if(counts, [](const ErrorCount& each) { return each.counter == kDiscards; });
  const auto is_too_many = [&](const ErrorCount& each) {
    return each.count >=
           static_cast<std::uint64_t>(error_threshold(each.counter, state.is_fast, options));
  };
  if (std::ranges::any_of(counts, is_too_many))
    found.push_back({Fault::kErrors, 0, describe(counts, state)});
  if (!old_errors_.empty()) found.push_back({Fault::kOldErrors, 0, describe(old_errors_, state)});

  // Rerouting around a lost link discards packets elsewhere too, but only for a moment.
  std::set<UnixMillis> minutes;
  for (const Errors& errors : errors_) {
    if (errors.counter == kDiscards && errors.standing == Standing::kCounted)
      minutes.insert(errors.time / kMinute);
  }
  if (std::ssize(minutes) >= options.discard_minutes) {
    found.push_back(
        {Fault::kDiscards, 0, fmt::format("in {} of the last 15 minutes", minutes.size())});
  }
}

void LinkHistory::judge(const LinkState& state, const Standards& standards) {
  const HealthOptions& options = standards.options;
  if (!state.is_settled) last_unsettled_ = standards.now;
  const bool beside_drop = standards.now - last_unsettled_ <= standards.settle;
  if (!beside_drop) drops_reported_ = {};
  settle_errors(beside_drop, standards);
  count_drops(standards);

  std::vector<LinkFault> found;
  for (const Condition& condition : state.conditions)
    found.push_back({condition.fault, 0, condition.detail});
  if (counted_drops_ >= options.flaps) {
    found.push_back({Fault::kFlapping, 0,
                     fmt::format("{} drop{}", counted_drops_, counted_drops_ == 1 ? "" : "s")});
    if (!has(Fault::kFlapping)) faults_.push_back({Fault::kFlapping, standards.now});
  }
  find_error_faults(state, standards, found);
  if (!state.is_settled) wait_shares_ = {};
  const auto* const worst = std::ranges::max_element(wait_shares_);
  if (100 * *worst >= options.congestion_percent) {
    found.push_back(
        {Fault::kCongested, 0,
         fmt::format("{} loses {:.0f}% to waiting",
                     state.names[static_cast<std::size_t>(worst - wait_shares_.begin())],
                     100 * *worst)});
  }
  if (map_changed_ <= standards.now - to_millis(options.error_window)) map_changed_ = 0;
  if (map_changed_ != 0) found.push_back({Fault::kSl2vlChanged});
  adopt(std::move(found), standards);
}

// Each fault keeps the time at which it was first found.
void LinkHistory::adopt(std::vector<LinkFault> found, const Standards& standards) {
  std::ranges::stable_sort(found, {}, &LinkFault::fault);
  std::vector<LinkFault> before = std::exchange(faults_, {});
  std::ranges::move(std::exchange(pending_, {}), std::back_inserter(before));
  for (auto next = found.begin(); next != found.end();) {
    LinkFault fault = std::move(*next);
    for (++next; next != found.end() && next->fault == fault.fault; ++next) {
      if (fault.detail.find(next->detail) == std::string::npos) fault.detail += ", " + next->detail;
    }
    const auto known = std::ranges::find(before, fault.fault, &LinkFault::fault);
    fault.since = known != before.end() ? known->since : standards.now;
    const bool is_young = standards.now - fault.since < to_millis(standards.options.hold);
    const bool is_part_of_boot =
        is_booting(standards.now) && fault.since > boot_began_ - kLongestShutdown;
    (is_state(fault.fault) && (is_young || is_part_of_boot) ? pending_ : faults_)
        .push_back(std::move(fault));
  }
}

std::optional<Fault> LinkHistory::harm_to_jobs() const {
  for (const LinkFault& each : faults_) {
    if (spec_of(each.fault).harms_jobs) return each.fault;
  }
  return std::nullopt;
}

std::string LinkHistory::fault_names() const {
  std::string names;
  for (const LinkFault& fault : faults_)
    names.append(names.empty() ? "" : ",").append(spec_of(fault.fault).name);
  return names;
}

bool LinkHistory::is_blank(UnixMillis now) const {
  return faults_.empty() && pending_.empty() && drops_.empty() && errors_.empty() &&
         events_.empty() && !is_booting(now) && !is_waiting(End::kNear) && !is_waiting(End::kFar);
}

}  // namespace ibfabric
