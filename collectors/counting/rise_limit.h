#pragma once

#include <cstdint>

#include "collectors/counting/counter_table.h"
#include "fabric/clock.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// The most that a link could have added to a counter in some time.
class RiseLimit {
 public:
  RiseLimit(const LinkStatus& link, Duration elapsed);

  bool allows(CounterKind kind, std::uint64_t step) const;

 private:
  double seconds_;
  double bytes_;
};

// Whether no link could reach this value in its life. Such readings occur on real adapters.
bool is_garbage(const CounterRow& row, std::uint64_t raw);

}  // namespace ibfabric
