#pragma once

#include <string>

#include "collectors/counting/totals.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric {

struct ImportResult {
  std::string problem;  // The source's, or empty.
  std::uint64_t ports = 0;
};

// A sweep that sends no performance MAD: it records another poller's totals.
ImportResult import_totals(CounterSource& source, Subnet& subnet, Totals& totals);

}  // namespace ibfabric
