#pragma once

#include <memory>
#include <span>

#include "collectors/fabric_snapshot.h"
#include "collectors/metric.h"

namespace ibfabric {

std::span<const MetricSpec> topology_metrics();

// The state, names and rate of every link and node, and what an unreachable switch explains.
std::shared_ptr<const Report> make_topology_report(std::shared_ptr<const FabricSnapshot> snapshot);

}  // namespace ibfabric
