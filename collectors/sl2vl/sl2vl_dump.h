#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "fabric/mad/pipeline.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// Someone is waiting for the answer. With one SMP in flight, the load stays below that of a
// subnet manager's sweep, and a million tables take under four minutes.
inline constexpr int kDefaultDumpSmpsPerSecond = 5000;

// Reads the tables of every linked port and writes them, node by node, in the format and order of
// opensm-sl2vl.dump. A table that cannot be read has no row. `write` must not throw.
// Returns what is missing, or an empty string.
Task<std::string> dump_sl2vl(Pipeline& pipeline, const Topology& topology, int smps_per_second,
                             std::function<void(std::string_view)> write);

}  // namespace ibfabric
