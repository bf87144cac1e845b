#pragma once

#include "collectors/metric.h"
#include "fabric/topology/routes.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// The part of a topology that holds now. The rest is only what was last seen.
class LiveLinks {
 public:
  explicit LiveLinks(const Topology& topology) : topology_(topology), routes_(topology) {}

  const Topology& topology() const { return topology_; }

  // The port, if it is physically up and can be reached.
  const Port* up(PortKey key) const {
    const Port* port = topology_.find(key);
    return port != nullptr && port->link.physically_up() && routes_.reaches(key) ? port : nullptr;
  }

  // The far end, if both ends are up and name each other.
  const Port* far_end(PortKey key) const {
    const Port* port = up(key);
    const Port* peer = port != nullptr ? up(port->peer) : nullptr;
    return peer != nullptr && peer->peer == key ? peer : nullptr;
  }

  // Whether something may be plugged in there, though it is not known what.
  bool may_be_cabled(PortKey key) const {
    const Port* port = topology_.find(key);
    return port != nullptr && port->link.state != PortState::kDown && routes_.reaches(key);
  }

  // Those of the port's other series.
  PortLabels labels(PortKey key) const {
    const Port* port = topology_.find(key);
    const PortKey peer = port != nullptr ? port->peer : PortKey{};
    return {key, peer, name(key.guid), name(peer.guid)};
  }

  template <class Visit>
  void visit_up_ports(Visit visit) const {
    for (const auto& [guid, node] : topology_.nodes) {
      for (const Port& port : node.ports) {
        const PortKey key{guid, port.number};
        if (port.link.physically_up() && routes_.reaches(key)) visit(key, port);
      }
    }
  }

 private:
  std::string_view name(Guid guid) const {
    const Node* node = topology_.find(guid);
    return node != nullptr ? node->name : std::string_view();
  }

  const Topology& topology_;
  Routes routes_;
};

}  // namespace ibfabric
