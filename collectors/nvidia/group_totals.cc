#include "collectors/nvidia/group_totals.h"

#include <algorithm>
#include <utility>

namespace ibfabric::nvidia {
namespace {

constexpr UnixMillis kClockSlackMillis = 60'000;
constexpr Tag kFirstTotalTag = 3;
constexpr Tag kFirstCountTag = 7;

// Across a wrap, too.
bool falls(std::uint64_t from, std::uint64_t to) {
  return static_cast<std::int64_t>(to - from) < 0;
}

}  // namespace

std::optional<GroupTotals::Counts> GroupTotals::add(const GroupReading& first,
                                                    const GroupReading& second, UnixMillis now,
                                                    double clock_per_milli) {
  const auto never_falls = [](std::uint64_t from, std::uint64_t to) { return !falls(from, to); };
  if (second.clock < first.clock || !std::ranges::equal(first.counts, second.counts, never_falls)) {
    return {};
  }
  const UnixMillis before = std::exchange(last_read_, now);
  const std::uint64_t clock_before = std::exchange(counted_.clock, first.clock);
  // Some firmware lets the clock wrap on its own.
  const bool cleared = second.clock < clock_before && second.counts[0] < counted_.counts[0];
  // More than could have passed means that these are not the counters that were last read.
  const std::uint64_t ticks =
      cleared ? second.clock : first.clock - std::min(first.clock, clock_before);
  const bool is_possible =
      before != 0 && static_cast<double>(ticks) <=
                         clock_per_milli * static_cast<double>(now - before + kClockSlackMillis);
  if (cleared || !is_possible) {
    for (std::size_t i = 0; is_possible && i < totals_.size(); ++i) {
      totals_[i] += std::min(first.counts[i], second.counts[i]);
    }
    counted_.counts = second.counts;
    return {};
  }

  Counts increase{};
  bool is_whole = true;
  for (std::size_t i = 0; i < totals_.size(); ++i) {
    std::uint64_t& counted = counted_.counts[i];
    if (!falls(counted, first.counts[i])) {
      increase[i] = first.counts[i] - counted;
      counted = first.counts[i];
      totals_[i] += increase[i];
      continue;
    }
    is_whole = false;
    if (falls(counted, second.counts[i])) counted = second.counts[i];
  }
  return is_whole ? std::optional(increase) : std::nullopt;
}

void GroupTotals::show(const GroupReading& first, const GroupReading& second) {
  std::ranges::transform(first.counts, second.counts, totals_.begin(), std::ranges::min);
  last_read_ = kLatestUnixMillis;
}

void GroupTotals::save(MessageWriter& out) const {
  out.numbers(last_read_, counted_.clock);
  for (Tag i = 0; i < totals_.size(); ++i) {
    out.number(kFirstTotalTag + i, totals_[i]);
    out.number(kFirstCountTag + i, counted_.counts[i]);
  }
}

void GroupTotals::restore(const Message& in) {
  last_read_ = in.number(1, kLatestUnixMillis);
  counted_.clock = in.number(2);
  for (Tag i = 0; i < totals_.size(); ++i) {
    totals_[i] = in.number(kFirstTotalTag + i);
    counted_.counts[i] = in.number(kFirstCountTag + i);
  }
}

}  // namespace ibfabric::nvidia
