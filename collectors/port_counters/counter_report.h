#pragma once

#include <memory>
#include <span>

#include "collectors/fabric_snapshot.h"
#include "collectors/metric.h"

namespace ibfabric {

// A family for each name in the counter table, and those about the registers themselves.
std::span<const MetricSpec> counter_metrics();

std::shared_ptr<const Report> make_counter_report(std::shared_ptr<const FabricSnapshot> snapshot);

}  // namespace ibfabric
