#pragma once

#include <cstdint>

#include "tests/model/fabric_model.h"

namespace ibfabric::model {

// Another poller, which follows OpenSM's PerfMgr: once any register of a port is three quarters
// full it clears all of that port's error registers and PortXmitWait, but never QP1Dropped.
class PerfManager {
 public:
  enum class Clears : bool { kNo, kYes };

  // Its first sweep is at `first`. It must outlive every wait on the fabric.
  PerfManager(FabricModel& fabric, Duration first, Duration period = std::chrono::seconds(180),
              Clears clears = Clears::kYes);
  PerfManager(const PerfManager&) = delete;
  PerfManager& operator=(const PerfManager&) = delete;
  ~PerfManager() = default;

  bool running = true;
  bool ignores_adapters = false;  // perfmgr_ignore_cas
  std::uint64_t ports_cleared = 0;

 private:
  void sweep();
  void poll(PortKey port);

  FabricModel& fabric_;
  Clears clears_;
};

}  // namespace ibfabric::model
