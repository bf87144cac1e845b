#include "collectors/counting/rise_limit.h"

#include <algorithm>

namespace ibfabric {
namespace {

// Covers replies in transit and firmware that refreshes its counters only now and then.
constexpr double kSlackSeconds = 1;
constexpr double kLinkRateMargin = 1.1;
constexpr double kSmallestPacketBytes = 24;
constexpr double kMostLinkEventsPerSecond = 10'000;

// The link may have run faster at the last reading than it does now.
double highest_rate(const LinkStatus& link) {
  const auto rate = link.rate()
                        ? bytes_per_second(std::max(link.width, widest(link.enabled_widths)),
                                           std::max(link.speed, fastest(link.enabled_speeds)))
                        : bytes_per_second(Width::k12x, Speed::kXdr);
  return static_cast<double>(rate.value_or(0));
}

}  // namespace

RiseLimit::RiseLimit(const LinkStatus& link, Duration elapsed)
    : seconds_(std::max(0.0, to_seconds(elapsed)) + kSlackSeconds),
      bytes_(seconds_ * highest_rate(link) * kLinkRateMargin) {}

bool RiseLimit::allows(CounterKind kind, std::uint64_t step) const {
  const auto amount = static_cast<double>(step);
  switch (kind) {
    case CounterKind::kWords:
      return amount * 4 <= bytes_;
    case CounterKind::kPackets:
      return amount * kSmallestPacketBytes <= bytes_;
    case CounterKind::kLinkEvents:
      return amount <= seconds_ * kMostLinkEventsPerSecond;
    default:
      return amount <= bytes_;
  }
}

bool is_garbage(const CounterRow& row, std::uint64_t raw) {
  return raw >> (row.is_error() ? 56 : 63) != 0;
}

}  // namespace ibfabric
