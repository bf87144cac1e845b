#pragma once

#include <string>

#include "fabric/nvidia/module.h"

namespace ibfabric::nvidia {

// The first reading that is outside the module's own limits, in words. Empty if there is none.
// A module that `was_faulty` has to come well inside them, so that its verdict does not flicker.
std::string judge_optics(const Module& module, int light_margin_percent, bool was_faulty);

}  // namespace ibfabric::nvidia
