#pragma once

#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "collectors/fabric_snapshot.h"
#include "fabric/subnet/fabric_event.h"

namespace ibfabric {

// Bytes a second, between a port's last two readings.
struct PortLoad {
  double transmit = 0;
  double receive = 0;
};

// An error counter that has been rising, with no long pause, since `since`.
struct ErrorRun {
  std::uint64_t increase = 0;
  UnixMillis since = 0;
  UnixMillis last = 0;
};
using ErrorRuns = std::map<std::pair<PortKey, CounterId>, ErrorRun>;

// Traffic rates and recent errors, carried from sweep to sweep so that no old snapshot is kept.
// Immutable.
class Activity {
 public:
  static constexpr Duration kErrorMemory = std::chrono::minutes(15);

  Activity after(const FabricSnapshot& snapshot, std::span<const FabricEvent> events) const;

  std::optional<PortLoad> load(PortKey port) const;
  const ErrorRuns& error_runs() const { return error_runs_; }

 private:
  struct Traffic {
    PortKey port;
    UnixMillis read = 0;
    std::uint64_t transmit_words = 0;
    std::uint64_t receive_words = 0;
    std::optional<PortLoad> load;

    std::optional<PortLoad> load_since(const Traffic& earlier) const;
  };

  std::vector<Traffic> traffic_in(const FabricSnapshot& snapshot) const;

  std::vector<Traffic> traffic_;  // In order of port.
  ErrorRuns error_runs_;
};

}  // namespace ibfabric
