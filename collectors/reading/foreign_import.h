#pragma once

#include <string>

#include "collectors/reading/counter_source.h"
#include "collectors/reading/fabric_state.h"
#include "fabric/subnet/link_checker.h"

namespace ibfabric {

// A sweep that sends no performance MAD: it records another poller's totals. Returns the source's
// problem, or an empty string.
std::string import_totals(CounterSource& source, FabricState& state, LinkChecker& links);

}  // namespace ibfabric
