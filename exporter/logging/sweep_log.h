#pragma once

#include "collectors/fabric_snapshot.h"
#include "exporter/log.h"

namespace ibfabric {

// Tells what changed from one sweep's statistics to the next. A lasting problem is logged once.
class SweepLog {
 public:
  void update(const FabricSnapshot& snapshot);

 private:
  void log_failures(const MonitorStats& stats) const;
  void log_clear_roles(const MonitorStats& stats) const;

  MonitorStats last_;
  std::size_t nodes_ = 0;
  std::size_t ports_ = 0;
  ProblemLog fabric_{"the fabric cannot be read", "the fabric can be read again", LogLevel::kError};
  ProblemLog discovery_{"discovery failed", "discovery works again"};
};

}  // namespace ibfabric
