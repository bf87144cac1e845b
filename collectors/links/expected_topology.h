#pragma once

#include <map>
#include <string>

#include "collectors/text/text_file.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

struct ExpectedNode {
  NodeType type = NodeType::kUnknown;
  std::string description;
};

struct ExpectedLink {
  PortKey peer;
  // Unknown when the file does not say.
  Width width = Width::kUnknown;
  Speed speed = Speed::kUnknown;
};

// How the fabric should be cabled.
struct ExpectedTopology {
  std::map<Guid, ExpectedNode> nodes;     // Every node that a link names.
  std::map<PortKey, ExpectedLink> links;  // Each under both of its ends.
};

// The output of ibnetdiscover. Both throw InputError.
ExpectedTopology parse_expected_topology(const TextFile& file);
ExpectedTopology read_expected_topology(const std::string& path);

}  // namespace ibfabric
