#pragma once

#include <string>
#include <vector>

#include "collectors/reading/counter_source.h"

namespace ibfabric {

// A copy of ForeignTotals that outlives the call.
struct DeliveredPort {
  PortKey port;
  std::string name;
  UnixMillis traffic_read = 0;
  UnixMillis wait_read = 0;
  std::uint64_t epoch = 0;
  bool epoch_starts_at_zero = false;
  std::array<std::uint64_t, kMainCounters> values{};

  friend bool operator==(const DeliveredPort&, const DeliveredPort&) = default;
};

struct Delivery {
  explicit Delivery(CounterSource& source) {
    problem = source.read([&](const ForeignTotals& totals) {
      ports.push_back({totals.port, std::string(totals.node_name), totals.read_time,
                       totals.wait_read_time, totals.epoch, totals.epoch_starts_at_zero,
                       totals.values});
    });
  }

  bool complains_of(std::string_view text) const { return problem.find(text) != std::string::npos; }

  std::vector<DeliveredPort> ports;
  std::string problem;
};

}  // namespace ibfabric
