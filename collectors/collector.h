#pragma once

#include <memory>
#include <span>

#include "collectors/fabric_snapshot.h"
#include "collectors/monitor_options.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric {

// Work that goes on between and beside sweeps, on the sweeper's thread. It asks the subnet at
// Priority::kBackground. Every collector exists and keeps its state, even while it is off.
class Collector {
 public:
  virtual ~Collector() = default;

  // One round, which may take hours and may be cancelled at any wait. Returns its success.
  virtual Task<bool> collect(Subnet& /*subnet*/, const MonitorOptions& /*options*/) {
    co_return true;
  }
  // For what cannot wait for the next round. Started after each sweep that finds the collector
  // idle, and cancelled when a round starts.
  virtual Task<> between_rounds(Subnet& /*subnet*/, const MonitorOptions& /*options*/) {
    return {};
  }

  // Called after each sweep, also in the middle of a round, with what has happened since the last.
  virtual std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                               std::span<const FabricEvent> events) = 0;

  // Its message in docs/state.proto.
  virtual void save(MessageWriter& /*out*/) const {}
  virtual void restore(const Message& /*in*/) {}
};

template <class Kind>
std::unique_ptr<Collector> make_collector() {
  return std::make_unique<Kind>();
}

// A collector that only reports on snapshots. `SnapshotReport` is made from one.
template <class SnapshotReport>
class ReportingCollector final : public Collector {
 public:
  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> /*events*/) override {
    return std::make_shared<SnapshotReport>(std::move(snapshot));
  }
};

}  // namespace ibfabric
