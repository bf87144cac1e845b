#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "collectors/links/expected_topology.h"
#include "collectors/metric.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// Listed at both ends of its link.
struct DegradedPort {
  PortLabels port;
  std::string_view reason;  // "width" or "speed".
  std::string_view expected;
  std::string_view actual;
};

// Physically up, but not taken to Active by a subnet manager.
struct InactivePort {
  PortLabels port;
  PortState state = PortState::kUnknown;
};

enum class MismatchKind : std::uint8_t { kMissing, kExtra, kMiscabled };
inline constexpr std::array<std::string_view, 3> kMismatchKindNames = {"missing", "extra",
                                                                       "miscabled"};

// Listed at one end of its link. The peer of a missing link is the last one seen, if any was.
struct CablingMismatch {
  PortLabels port;
  MismatchKind kind = MismatchKind::kMissing;
  PortKey expected;  // Unknown for an extra link.
  std::string_view expected_name;
};

// Each list is in order of port. Names point into the two topologies that were compared.
struct LinkFindings {
  std::vector<DegradedPort> degraded;
  std::vector<InactivePort> not_active;
  std::vector<CablingMismatch> cabling;
};

// `expected` may be null.
LinkFindings examine_links(const Topology& topology, const ExpectedTopology* expected);

}  // namespace ibfabric
