#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/fabric_collector.h"
#include "collectors/fabric_event.h"
#include "collectors/fabric_snapshot.h"
#include "collectors/monitor_options.h"
#include "collectors/reading/counter_source.h"
#include "fabric/discovery/discovery.h"
#include "fabric/mad/transport.h"

namespace ibfabric {

struct SweepResult {
  std::shared_ptr<const FabricSnapshot> snapshot;
  // The snapshot's counters and link series, then those of each collector that is on.
  std::vector<std::shared_ptr<const Report>> reports;
  // To be saved before the reports are served. Empty while there is nothing new to save.
  std::string state;
  std::vector<FabricEvent> events;  // Since the last result.
};

// Everything that talks to one subnet. It has no thread: its owner calls run_until() in a loop.
class FabricMonitor {
 public:
  // Counters come from `source` if there is one, and otherwise from the ports themselves.
  FabricMonitor(Transport& transport, Discoverer& discoverer, MonitorOptions options,
                std::vector<std::unique_ptr<FabricCollector>> collectors = {},
                std::unique_ptr<CounterSource> source = nullptr);
  FabricMonitor(const FabricMonitor&) = delete;
  FabricMonitor& operator=(const FabricMonitor&) = delete;
  ~FabricMonitor();

  // Only before the first run. Throws InputError, after which this monitor must not be used.
  void restore(std::string_view state);

  // What a result's state would be now, for a clean stop. Empty before the first sweep.
  std::string state() const;

  // Returns at `limit`, or earlier with a result. There is one result every sweep interval, also
  // while paused and while the fabric is down.
  std::optional<SweepResult> run_until(Instant limit);

  // Instead of run_until(): discovers, reads everything once and reports the registers' own
  // values, unstamped. It never clears. On failure, the snapshot's stats hold the problem.
  SweepResult read_once();

  void reconfigure(MonitorOptions options);
  // While paused, no MAD is sent.
  void set_paused(bool paused);
  void sweep_now();

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace ibfabric
