#pragma once

#include <memory>
#include <vector>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// A family for each name among the collector's rows of the counter table.
std::vector<MetricSpec> counter_metrics(CollectorId collector);

// Null if it has no such rows.
std::shared_ptr<const Report> make_counter_report(std::shared_ptr<const FabricSnapshot> snapshot,
                                                  CollectorId collector);

}  // namespace ibfabric
