#pragma once

#include <string>

#include "fabric/mad/mad.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

struct NodeInfo {
  Guid guid = 0;
  Guid port_guid = 0;
  NodeType type = NodeType::kUnknown;
  PortNumber port_count = 0;
  PortNumber arrival_port = 0;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;

  // Whether this is the answer of the agent that serves `port`.
  bool serves(PortKey port) const {
    return guid == port.guid && (type == NodeType::kSwitch || arrival_port == port.port);
  }
  void copy_to(Node& node) const;
};

NodeInfo decode_node_info(Payload payload);
std::string decode_node_description(Payload payload);

// What PortInfo says of an adapter's or router's port, or of a switch's port 0.
struct EndPortInfo {
  Lid lid = 0;
  Lid subnet_manager_lid = 0;
  PortCapabilities capabilities;
};

EndPortInfo decode_end_port_info(Payload port_info);

// `capabilities` are port 0's on a switch.
LinkStatus decode_link_status(Payload port_info, PortCapabilities capabilities);

// FDR10 reads as QDR in PortInfo, and only Mellanox's own attribute tells them apart.
void apply_mellanox_port_info(Payload payload, LinkStatus& link);

// Which layout PortExtendedSpeedsCounters has. No source gives that of the low-latency and vendor
// modes.
enum class FecLayout : std::uint8_t { kPlain, kReedSolomon, kUnknown };
FecLayout decode_fec_layout(Payload port_info_extended);

}  // namespace ibfabric
