#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "collectors/counting/counter_table.h"
#include "collectors/metric.h"

namespace ibfabric {

// The running totals that another poller keeps for one port, in the hardware's units.
struct ForeignTotals {
  PortKey port;
  std::string_view node_name;     // Used when the node is not known from the fabric.
  UnixMillis read_time = 0;       // Of the traffic totals.
  UnixMillis wait_read_time = 0;  // Of the error and wait totals.
  // Changes whenever the totals start again.
  std::uint64_t epoch = 0;
  // Whether the totals of a new epoch are all news. If not, its first reading is only a baseline.
  bool epoch_starts_at_zero = false;
  CounterSet counters;
  std::array<std::uint64_t, kMainCounters> values{};
};

// Counters taken from another poller, in place of performance MADs.
class CounterSource {
 public:
  virtual ~CounterSource() = default;

  // Called once a sweep, on the sweeper's thread. Ports with nothing new may be left out.
  // Returns why nothing can be read and what to do, or an empty string.
  virtual std::string read(const std::function<void(const ForeignTotals&)>& deliver) = 0;
  // The source's own series, such as the age of its data.
  virtual std::shared_ptr<const Report> report(UnixMillis now) const = 0;
};

}  // namespace ibfabric
