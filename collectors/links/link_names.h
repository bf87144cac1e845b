#pragma once

#include <string>
#include <vector>

#include "collectors/metric.h"
#include "fabric/nvidia/ports.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// The machine at a link's end. Either node may be null.
inline std::string_view host_of_link(const Node* node, const Node* far_node) {
  if (node != nullptr && !node->host.empty()) return node->host;
  return far_node != nullptr ? far_node->host : std::string_view();
}

// How people know the two ends of a link. Either node may be null.
struct LinkNames {
  LinkNames(const PortLabels& ends, const Node* node, const Node* far_node)
      : name(ends.name),
        far_name(ends.peer_name),
        type(node != nullptr ? name_of(node->type) : ""),
        far_type(far_node != nullptr ? name_of(far_node->type) : ""),
        host(host_of_link(node, far_node)),
        panel(node != nullptr ? nvidia::panel_of(*node, ends.key.port) : ""),
        far_panel(far_node != nullptr ? nvidia::panel_of(*far_node, ends.peer.port) : "") {}

  // They refer to this.
  std::vector<Label> labels() const {
    return {{"node_name", name},
            {"node_type", type},
            {"remote_node_name", far_name},
            {"remote_node_type", far_type},
            {"host", host},
            {"panel", panel},
            {"remote_panel", far_panel}};
  }

  std::string_view name, far_name, type, far_type, host;
  std::string panel, far_panel;  // As the switch's front panel names the port, if that is known.
};

}  // namespace ibfabric
