#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "fabric/clock.h"
#include "fabric/message.h"

namespace ibfabric::nvidia {

// One reply's 64-bit counters, which are only ever cleared together.
struct GroupReading {
  using Counts = std::array<std::uint64_t, 4>;

  std::uint64_t clock = 0;  // Rises with time, and starts again at a clear.
  Counts counts{};          // The first is of all that passed, and the others are of errors.
};

// The totals of such a group. It takes two readings made one after the other, and counts only what
// both show, so that one false reply adds nothing.
class GroupTotals {
 public:
  using Counts = GroupReading::Counts;

  // Returns the increase since last_read(), or nothing if that is not known for the whole time.
  // The clock rises by `clock_per_milli` at most.
  std::optional<Counts> add(const GroupReading& first, const GroupReading& second, UnixMillis now,
                            double clock_per_milli);
  // For `once`: the totals become the registers' own values.
  void show(const GroupReading& first, const GroupReading& second);

  const Counts& totals() const { return totals_; }
  UnixMillis last_read() const { return last_read_; }  // 0 before the first reading.

  // The message GroupTotals of docs/state.proto.
  void save(MessageWriter& out) const;
  void restore(const Message& in);

 private:
  Counts totals_{};
  // The readings up to which increases have been counted. After a false reply, the clock may be too
  // low and the counts too high, which loses some counts but invents none.
  GroupReading counted_;
  UnixMillis last_read_ = 0;
};

}  // namespace ibfabric::nvidia
