#pragma once

#include <map>
#include <vector>

#include "collectors/links/link_findings.h"
#include "collectors/links/live_links.h"

namespace ibfabric {

// Holds the live links against the expected ones. A new node with the description of the one that
// was expected in its place is a replacement, and takes over that node's links.
class Cabling {
 public:
  Cabling(const LiveLinks& live, const ExpectedTopology& expected);

  // What is expected of the link between these ports. Null if it is not expected.
  const ExpectedLink* planned_link(PortKey port, PortKey peer) const;
  // Whether the plan has a say about this link, by what it has of the first port's node.
  bool covers(PortKey port, PortKey peer) const;
  std::vector<CablingMismatch> mismatches() const;

 private:
  void find_replacements();
  bool replaces(const Node& node, Guid planned) const;
  const ExpectedLink* plan_for(PortKey port) const;
  PortKey in_plan(PortKey port) const;
  PortKey on_fabric(PortKey planned) const;
  bool is_live(Guid guid) const;
  CablingMismatch mismatch(MismatchKind kind, PortKey port, PortKey planned_peer) const;
  void add_unplanned(std::vector<CablingMismatch>& found) const;
  void add_missing(std::vector<CablingMismatch>& found) const;

  const LiveLinks& live_;
  const ExpectedTopology& expected_;
  std::map<Guid, Guid> replaced_;     // By the new node.
  std::map<Guid, Guid> replacement_;  // By the old one.
};

}  // namespace ibfabric
