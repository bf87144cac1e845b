#pragma once

#include "collectors/reading/port_reader.h"

namespace ibfabric {

// One round of a collector's banks, over the ports that they apply to. Fails if there were ports to
// read and none could be.
Task<bool> read_optional_banks(BankSet banks, Subnet& subnet, Totals& totals, CounterAgents& agents,
                               PortReader& reader);

}  // namespace ibfabric
