#pragma once

#include <memory>

#include "collectors/fabric_snapshot.h"
#include "collectors/metric.h"
#include "collectors/monitor_options.h"
#include "fabric/codec.h"
#include "fabric/mad/pipeline.h"
#include "fabric/topology/routes.h"

namespace ibfabric {

// What a collector may use. The topology and routes change while it waits for a reply, so it
// keeps keys across a co_await, never pointers.
class FabricAccess {
 public:
  virtual ~FabricAccess() = default;

  virtual Pipeline& pipeline() = 0;
  virtual const MonitorOptions& options() const = 0;
  virtual const Topology& topology() const = 0;
  virtual const Routes& routes() = 0;
  // A new or restarted subnet manager may have reassigned every LID.
  virtual void distrust_lids() = 0;
};

// Work that goes on between and beside sweeps, on the sweeper's thread, at background priority.
class FabricCollector {
 public:
  virtual ~FabricCollector() = default;

  virtual CollectorId id() const = 0;
  // One round, which may take hours and may be cancelled at any wait. Returns its success.
  virtual Task<bool> collect(FabricAccess& fabric) = 0;
  // For what cannot wait for the next round. Started after each sweep that finds the collector
  // idle, and cancelled when a round starts.
  virtual Task<> between_rounds(FabricAccess& /*fabric*/) { return {}; }
  // Called after each sweep, also in the middle of a round.
  virtual std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot) = 0;

  virtual void save(Encoder& out) const = 0;
  virtual void restore(Decoder& in) = 0;
};

}  // namespace ibfabric
