#pragma once

#include "fabric/topology/topology.h"

namespace ibfabric {

// An adapter at the end of a cable, unlike the aggregation node inside a SHARP switch.
inline bool is_host_adapter(const Node& node) {
  return node.type == NodeType::kAdapter &&
         node.description.find("Aggregation Node") == std::string::npos;
}

// A managed switch describes itself as "MF0;leaf01:MQM9700/U1". Empty for other nodes.
inline std::string_view managed_switch_name(const Node& node) {
  const std::string_view description = node.description;
  const std::size_t start = description.find(';') + 1;
  if (!description.starts_with("MF") || start == 0) return {};
  return description.substr(start, description.rfind(':') - start);
}

}  // namespace ibfabric
