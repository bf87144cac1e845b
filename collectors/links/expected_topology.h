#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "collectors/text/text_file.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// Which of a node's links the plan claims to list. A pod's plan names spines without describing
// them.
enum class Coverage : std::uint8_t { kNone, kHosts, kAll };

struct ExpectedNode {
  NodeType type = NodeType::kUnknown;
  std::string description;
  Coverage coverage = Coverage::kAll;
};

struct ExpectedLink {
  PortKey peer;
  // Unknown when the file does not say.
  Width width = Width::kUnknown;
  Speed speed = Speed::kUnknown;
};

struct PlannedEnd {
  std::string name;
  PortNumber port = 0;  // 0 if the plan gives a panel label instead, or nothing.
  std::string panel;
};

// One row of a spreadsheet.
struct PlannedCable {
  std::size_t row = 0;
  std::array<PlannedEnd, 2> ends;
  Width width = Width::kUnknown;
  Speed speed = Speed::kUnknown;
};

// How the fabric should be cabled.
struct ExpectedTopology {
  std::map<Guid, ExpectedNode> nodes;     // Every node that a link names.
  std::map<PortKey, ExpectedLink> links;  // Each under both of its ends.
  // A spreadsheet has only these, until match_plan() finds its nodes on the fabric.
  std::vector<PlannedCable> cables;
  std::vector<std::string> problems;  // Of the rows that could not be matched, and are left out.
  std::set<PortKey> unsure;           // The ends of those rows that could.
};

// The output of ibnetdiscover, or a spreadsheet saved as CSV. Both throw InputError.
ExpectedTopology parse_expected_topology(const TextFile& file);
ExpectedTopology read_expected_topology(const std::string& path);

}  // namespace ibfabric
