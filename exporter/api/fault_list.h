#pragma once

#include <functional>
#include <string>
#include <vector>

#include "collectors/health/verdicts.h"
#include "exporter/api/json.h"

namespace ibfabric {

struct NamedEnd {
  std::string name;
  PortKey key;  // Port 0 stands for a whole switch. The GUID is 0 unless the fabric has the node.
  std::string panel;

  // "leaf01 port 24 (1/12/2)", with no control characters.
  std::string text() const;
};

// Both ends of a link. The second has no name and no port if it is unknown.
std::array<NamedEnd, 2> ends_of(const PortLabels& link, const Topology& topology);

// A faulty link or an unreachable switch. It refers into its snapshot.
struct FaultRow {
  std::string_view fault;  // The worst.
  std::string faults;
  std::array<NamedEnd, 2> ends;
  std::string_view host;
  std::string_view serial_number;
  std::string detail;
  std::string_view action;
  UnixMillis since = 0;
  const LinkHistory* history = nullptr;  // Null for a switch.
};

using LinkFilter = std::function<bool(const PortLabels&)>;

// Worst first. A switch is listed if any of its links is wanted, or any that it cuts off.
std::vector<FaultRow> list_faults(const FabricSnapshot& snapshot, const LinkFilter& is_wanted);

std::string faults_csv(const std::vector<FaultRow>& rows);
ApiJson fault_json(const FaultRow& row);

}  // namespace ibfabric
