#pragma once

#include <chrono>
#include <cstdint>

namespace ibfabric {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
// Wall time, for samples and saved state. Zero means never.
using UnixMillis = std::int64_t;
// The year 2109. Stored times are checked against it, so that their differences fit a Duration.
inline constexpr UnixMillis kLatestUnixMillis = UnixMillis{1} << 42;

// One moment on both clocks.
struct Moment {
  Instant instant;
  UnixMillis wall = 0;
};

constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

constexpr Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
}

constexpr std::int64_t to_millis(Duration duration) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
}

inline UnixMillis system_time() {
  return to_millis(std::chrono::system_clock::now().time_since_epoch());
}

}  // namespace ibfabric
