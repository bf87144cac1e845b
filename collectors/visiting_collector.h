#pragma once

#include <map>
#include <vector>

#include "collectors/collector.h"

namespace ibfabric {

// Whether a link dropped, however briefly; and whether it dropped, came up or has another far end.
bool is_link_drop(const FabricEvent& event);
bool is_link_change(const FabricEvent& event);

// Visits every agent once a round, and both ends of a link soon after it changes.
class VisitingCollector : public Collector {
 public:
  // Rounds are spread over the interval of `paced_as`. With null, they run as fast as they may.
  explicit VisitingCollector(CollectorId paced_as) : paced_as_(paced_as) {}

  Task<bool> collect(Subnet& subnet, const MonitorOptions& options) final;
  Task<> between_rounds(Subnet& subnet, const MonitorOptions& options) final;

 protected:
  struct Visit {
    Subnet& subnet;
    const MonitorOptions& options;
    PortKey agent;
    std::vector<PortKey> ports;  // Never empty.
  };

  // False if the agent should have answered and did not. Two visits to one agent may overlap.
  virtual Task<bool> visit(const Visit& visit) = 0;
  // Called only while no visit is under way, so visits may keep references into maps.
  virtual void forget_absent(const Topology& topology) = 0;
  // For report() to call.
  void revisit_changed_links(std::span<const FabricEvent> events);

 private:
  Task<> revisit_after_each_sweep(Subnet& subnet, const MonitorOptions& options);

  CollectorId paced_as_;
  std::uint64_t sweeps_ = 0;
  std::map<PortKey, std::uint64_t> changed_ports_;  // With the sweep that last saw a change.
};

}  // namespace ibfabric
