#pragma once

#include <optional>
#include <vector>

#include "collectors/links/expected_topology.h"

namespace ibfabric {

inline constexpr std::string_view kPlanColumns = "From, From port, To and To port";

// Nothing if no row near the top names those columns. Throws InputError.
std::optional<std::vector<PlannedCable>> parse_csv_plan(const TextFile& file);

}  // namespace ibfabric
