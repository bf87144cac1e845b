#pragma once

#include <optional>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// Bytes a second, between a port's last two readings.
struct PortLoad {
  double transmit = 0;
  double receive = 0;
};

// One port's traffic rates, carried from sweep to sweep so that no old snapshot is kept.
class LoadMeter {
 public:
  void note(const FabricSnapshot& snapshot, const PortRow& row);
  std::optional<PortLoad> load() const { return load_; }

 private:
  UnixMillis read_ = 0;
  std::uint64_t transmit_words_ = 0;
  std::uint64_t receive_words_ = 0;
  std::optional<PortLoad> load_;
};

}  // namespace ibfabric
