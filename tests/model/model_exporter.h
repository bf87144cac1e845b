#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "collectors/monitor/fabric_monitor.h"
#include "collectors/sl2vl/sl2vl_collector.h"
#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "tests/model/attachment.h"
#include "tests/model/samples.h"

namespace ibfabric::model {

// The real FabricMonitor on the model, with a string for its state file.
class ModelExporter {
 public:
  // It starts when it first runs, so options and collectors can be set until then.
  ModelExporter(FabricModel& fabric, PortKey local) : wire(fabric, local), fabric_(fabric) {
    // Their SMPs would blur what other tests count.
    options.collectors.set(&kSl2vlCollector, false);
    options.collectors.set(&kSubnetManagerCollector, false);
  }

  FabricMonitor& monitor();
  // Like kill -9. The next run starts a new process from `state`.
  void kill();

  // Runs up to the next result, or through that many.
  const FabricSnapshot& sweep(int count = 1);
  void run_for(Duration duration);
  void read_once() { accept(monitor().read_once()); }

  // Of the latest result.
  const FabricSnapshot& snapshot() const { return *latest_.snapshot; }
  const MonitorStats& stats() const { return snapshot().stats; }
  ClearRole role(ClearScope scope = ClearScope::kPortCounters) const;
  std::optional<std::uint64_t> total(PortKey port, CounterId counter) const;
  Samples samples() const;

  Attachment wire;
  MonitorOptions options;
  std::function<std::unique_ptr<CounterSource>()> make_source;
  std::function<void(const SweepResult&)> on_result;
  std::string state;
  std::vector<FabricEvent> events;

 private:
  void accept(SweepResult result);

  FabricModel& fabric_;
  std::unique_ptr<FabricMonitor> monitor_;
  SweepResult latest_;
};

// Replicas take turns at the clock, in steps well below the MAD timeout.
void run_together(const std::vector<ModelExporter*>& exporters, Duration duration);

}  // namespace ibfabric::model
