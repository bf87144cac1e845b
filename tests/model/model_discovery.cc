#include <deque>
#include <utility>

#include "tests/model/attachment.h"

namespace ibfabric::model {
namespace {

Node& note_node(Topology& topology, const ModelNode& source) {
  Node& node = topology.nodes[source.guid];
  node.guid = source.guid;
  node.type = source.type;
  node.port_count = source.port_count();
  node.vendor_id = 0x02C9;
  node.device_id = source.is_switch() ? 0xC738 : 0x1003;
  node.name = node.description = source.description.substr(0, 64);
  return node;
}

Port& note_port(Topology& topology, const ModelNode& source, PortNumber number) {
  Port& port = note_node(topology, source).find_or_add(number);
  if (source.ports[number].port_info_lost) return port;
  port.link = source.ports[number].link;
  if (!port.link.physically_up()) port.link = {.state = PortState::kDown};
  port.lid = source.ports[source.end_port(number)].lid;
  port.port_guid = source.port_guid(number);
  port.capabilities = source.capabilities(number);
  return port;
}

}  // namespace

// Like libibnetdisc: every port of a switch, and the ports that other nodes are reached through.
Topology Attachment::walk() {
  Topology topology;
  topology.local = local_;
  std::deque<PortKey> exits;
  const auto visit = [&](PortKey arrival) {
    const ModelNode& node = fabric_.node(arrival.guid);
    const bool is_new = !topology.nodes.contains(node.guid);
    note_node(topology, node);
    if (!node.is_switch() || !is_new || node.ports[0].port_info_lost) return;
    for (int number = 1; number <= node.port_count(); ++number) {
      exits.push_back({node.guid, static_cast<PortNumber>(number)});
    }
  };
  visit(local_);
  if (local_.port != 0) exits.push_back(local_);

  for (; !exits.empty(); exits.pop_front()) {
    const PortKey exit = exits.front();
    if (!note_port(topology, fabric_.node(exit.guid), exit.port).link.physically_up()) continue;
    const PortKey far_end = fabric_.port(exit).cable;
    const ModelNode& far_node = fabric_.node(far_end.guid);
    if (far_node.subnet_silent || fabric_.dice.chance(faults.missed_by_discovery)) continue;
    visit(far_end);
    note_port(topology, far_node, far_end.port).peer = exit;
    topology.find(exit)->peer = far_end;
  }
  return topology;
}

void Attachment::start() {
  ++load.discoveries;
  discovery_ends_ = now() + discovery_time;
  DiscoveryResult& result = discovery_.emplace();
  result.problem = device_present_ ? discovery_problem : "no InfiniBand device";
  // What it reports is as old as the walk is long.
  if (result.problem.empty()) result.topology = walk();
  for (const auto& [guid, node] : result.topology.nodes)
    load.discovery_smps += 2 * node.ports.size();
}

std::optional<DiscoveryResult> Attachment::poll() {
  if (now() < discovery_ends_) return {};
  return std::exchange(discovery_, std::nullopt);
}

}  // namespace ibfabric::model
