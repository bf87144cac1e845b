#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "fabric/mad/mad.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// Shortest directed routes from the local port, over the links that are physically up.
class Routes {
 public:
  Routes() = default;
  // A route leaves by an `avoided` port only if there is no other way.
  explicit Routes(const Topology& topology, const std::set<PortKey>& avoided = {});

  // The route on which an SMP can ask about this port: to a switch by any port, and to an adapter
  // or router through that very port.
  std::optional<Route> to(PortKey port) const;
  // The ports that such a route leaves by, nearest first.
  std::vector<PortKey> exits_towards(PortKey port) const;
  bool reaches(PortKey port) const { return arrival(port) != nullptr; }

 private:
  const PortKey* arrival(PortKey port) const;

  // The port that leads to each switch (port 0) and each end port; unknown for the local one.
  std::map<PortKey, PortKey> reached_from_;
};

}  // namespace ibfabric
