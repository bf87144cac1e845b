#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fabric/mad/mad.h"
#include "fabric/topology/topology.h"

// A port has three numbers: InfiniBand's, the chip's "local" one, which registers take, and the
// one on the front panel.
namespace ibfabric::nvidia {

// Ask each port of an adapter at its own LID, under this number.
inline constexpr unsigned kAdapterLocalPort = 1;

// To number a switch's ports as mstlink does, ask Query::kIbPort of local ports 1 to this one,
// skip those that fail, and keep the lowest for each InfiniBand port. Nothing for an unknown chip.
std::optional<unsigned> last_local_port(std::uint16_t device_id);
std::optional<PortNumber> decode_ib_port(const Mad& reply);

// Chip, cage and port in the cage, such as 1/12/2, from NodeInfo alone. Only for Quantum-2.
// The second half of a split port has a fourth number, 2.
std::optional<std::string> panel_label(std::uint16_t device_id, PortNumber port_count,
                                       PortNumber port);

// The same for a node of the topology. Empty if the port has no known label.
std::string panel_of(const Node& node, PortNumber port);

}  // namespace ibfabric::nvidia
