#pragma once

#include <span>

#include "collectors/links/expected_topology.h"

namespace ibfabric {

// Finds a spreadsheet's nodes and ports on the fabric. A node that is not there gets a stand-in
// GUID, which depends only on its name.
ExpectedTopology match_plan(std::span<const PlannedCable> cables, const Topology& topology);

}  // namespace ibfabric
