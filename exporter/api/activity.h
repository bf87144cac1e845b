#pragma once

#include <optional>
#include <vector>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// Bytes a second, between a port's last two readings.
struct PortLoad {
  double transmit = 0;
  double receive = 0;
};

// Traffic rates, carried from sweep to sweep so that no old snapshot is kept.
// Immutable.
class Activity {
 public:
  Activity() = default;
  Activity(const Activity& before, const FabricSnapshot& snapshot);

  std::optional<PortLoad> load(PortKey port) const;

 private:
  struct Traffic {
    PortKey port;
    UnixMillis read = 0;
    std::uint64_t transmit_words = 0;
    std::uint64_t receive_words = 0;
    std::optional<PortLoad> load;

    std::optional<PortLoad> load_since(const Traffic& earlier) const;
  };

  std::vector<Traffic> traffic_;  // In order of port.
};

}  // namespace ibfabric
