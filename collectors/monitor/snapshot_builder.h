#pragma once

#include "collectors/reading/port_sweep.h"

namespace ibfabric {

enum class ServedValues : std::uint8_t {
  kTotals,
  kRegisters,  // As the hardware holds them, and with no read times.
};

// Fills in a row for each port of the snapshot's topology.
void add_ports(FabricSnapshot& snapshot, const Subnet& subnet, const Totals& totals,
               const PortSweep& sweep, const MonitorOptions& options, ServedValues values);

}  // namespace ibfabric
