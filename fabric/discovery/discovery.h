#pragma once

#include <optional>
#include <string>

#include "fabric/topology/topology.h"

namespace ibfabric {

struct DiscoveryResult {
  // May be partial: whatever lay behind a lost SMP is missing, or has an unknown state.
  // Unlike other topologies, it also lists the ports that are down and were never cabled.
  Topology topology;
  std::string problem;  // Empty on success.
};

// Walks the subnet behind the open transport's port, without ever blocking its caller.
class Discoverer {
 public:
  virtual ~Discoverer() = default;

  virtual void start() = 0;
  // Yields once for each start().
  virtual std::optional<DiscoveryResult> poll() = 0;
  // Ends a walk at once. It yields nothing.
  virtual void abandon() = 0;
};

}  // namespace ibfabric
