#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fabric/topology/topology.h"

namespace ibfabric {

struct WalkRequest {
  std::string device;
  int port = 0;
  unsigned window = 0;
  unsigned timeout_ms = 0;
  unsigned retries = 0;
  std::uint64_t m_key = 0;
};

// Runs libibnetdisc, which may abort or hang, and leaks: for the discovery child only.
std::optional<Topology> walk_subnet(WalkRequest request);

}  // namespace ibfabric
