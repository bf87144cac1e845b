#pragma once

#include <string_view>

#include "fabric/mad/pipeline.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// A port to ask about, as it was known when the conversation began.
struct Target {
  PortKey port;
  PortKey peer;
  PortKey agent;  // The end port whose agents answer for it: port 0 on a switch.
  Lid lid = 0;
  LinkStatus link;
  PortCapabilities capabilities;
  NodeType node_type = NodeType::kUnknown;
  std::uint32_t vendor_id = 0;
  bool shares_lid = false;  // With another port of its adapter, as the planes of XDR do.
  Priority priority = Priority::kSweep;
  int* mads_sent = nullptr;  // For a reader with a budget.
};

// One kind of request. The subnet remembers, by its address, which agents lack it.
struct Attribute {
  std::string_view name;
  Mad (*request)(const Target&);  // An SMP gets its route when it is sent.
  bool (*applies)(const Target&) = [](const Target&) { return true; };
};

template <PerformanceAttribute kAttribute>
Mad performance_get(const Target& target) {
  return Mad::performance(Method::kGet, kAttribute, target.port.port);
}

}  // namespace ibfabric
