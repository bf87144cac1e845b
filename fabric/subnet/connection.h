#pragma once

#include <optional>
#include <string>

#include "collectors/reading/fabric_state.h"
#include "fabric/discovery/discovery.h"
#include "fabric/mad/pipeline.h"
#include "fabric/subnet/link_checker.h"
#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {

inline constexpr std::string_view kDeviceLostProblem =
    "the local adapter has vanished: waiting for its driver to come back";

// Keeps the local port open and the topology discovered.
class FabricConnection {
 public:
  FabricConnection(Pipeline& pipeline, Discoverer& discoverer, FabricState& state,
                   LinkChecker& links)
      : pipeline_(pipeline), discoverer_(discoverer), state_(state), links_(links) {}

  // Before each sweep. Returns why the fabric cannot be swept and what to do, or an empty string.
  Task<std::string> check();
  // After each sweep: has a subnet manager been at work during it?
  Task<> check_lids();

  // Returns when to call it again at the latest.
  Instant advance_discovery(Instant now, bool may_start);
  // A walk that is cut short is made again.
  void cancel_discovery();

 private:
  Task<std::string> check_local_port();
  void note_lids(const EndPortInfo& local);
  void start_discovery(Instant now);
  void finish_discovery(const DiscoveryResult& result, Instant now);
  Instant next_discovery() const;

  Pipeline& pipeline_;
  Discoverer& discoverer_;
  FabricState& state_;
  LinkChecker& links_;
  PortKey local_;
  std::optional<std::pair<Lid, Lid>> lids_;  // The local port's own, and its subnet manager's.
  bool discovering_ = false;
  bool discovery_wanted_ = true;
  std::optional<Instant> discovery_started_;
  Instant next_poll_{};
  Instant earliest_wanted_{};
  Duration rest_{};  // Between wanted discoveries. It doubles while they keep being wanted.
};

}  // namespace ibfabric
