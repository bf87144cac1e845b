#pragma once

#include <set>
#include <string_view>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// Port 0 stands for a whole node.
using SearchMatches = std::set<PortKey>;

enum class Precision : std::uint8_t {
  kExact,
  kOrPart,  // If nothing matches exactly, part of a name, GUID or serial number will do.
};

// The nodes and ports that `text` names, in any of the ways that docs/api.md lists.
// Throws BadRequest for a broken hostlist.
SearchMatches search_fabric(const FabricSnapshot& snapshot, std::string_view text,
                            Precision precision);

inline bool covers(const SearchMatches& matches, PortKey port) {
  return matches.contains(port) || matches.contains({port.guid, 0});
}

// Whether the node or any of its ports is among them.
inline bool touches(const SearchMatches& matches, Guid node) {
  const auto first = matches.lower_bound({node, 0});
  return first != matches.end() && first->guid == node;
}

}  // namespace ibfabric
