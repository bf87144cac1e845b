#include "fabric/discovery/subnet_walk.h"

#include <infiniband/ibnetdisc.h>

#include <map>

#include "fabric/topology/subnet_attributes.h"

// rdma-core 43 made ibnd_node_t::nodedesc a byte longer and kept the soname. No field after it may
// be used, `ports` included: the library that runs may have it elsewhere than the header says.
namespace ibfabric {
namespace {

using FoundPorts = std::map<const ibnd_node_t*, std::map<int, const ibnd_port_t*>>;

Port convert_port(const ibnd_port_t& found, const ibnd_port_t* end_port) {
  Port port{.number = static_cast<PortNumber>(found.portnum), .port_guid = found.guid};
  if (end_port != nullptr) {
    const EndPortInfo end = decode_end_port_info(end_port->info);
    port.lid = end.lid;
    port.capabilities = end.capabilities;
  }
  port.link = decode_link_status(found.info, port.capabilities);
  apply_mellanox_port_info(found.ext_info, port.link);
  if (const ibnd_port_t* remote = found.remoteport) {
    port.peer = {remote->node->guid, static_cast<PortNumber>(remote->portnum)};
  }
  return port;
}

Node convert_node(const ibnd_node_t& found, const FoundPorts::mapped_type& ports) {
  Node node;
  decode_node_info(found.info).copy_to(node);
  node.description =
      decode_node_description({reinterpret_cast<const std::uint8_t*>(found.nodedesc), 64});
  const ibnd_port_t* port0 = ports.contains(0) ? ports.at(0) : nullptr;
  for (const auto& [number, port] : ports) {
    if (number != 0) node.ports.push_back(convert_port(*port, node.is_switch() ? port0 : port));
  }
  return node;
}

}  // namespace

std::optional<Topology> walk_subnet(WalkRequest request) {
  ibnd_config_t config{};
  config.max_smps = request.window;
  config.timeout_ms = request.timeout_ms;
  config.retries = request.retries;
  config.flags = IBND_CONFIG_MLX_EPI;
  config.mkey = request.m_key;
  ibnd_fabric_t* fabric =
      ibnd_discover_fabric(request.device.data(), request.port, nullptr, &config);
  if (fabric == nullptr || fabric->from_node == nullptr) return std::nullopt;

  FoundPorts ports;
  const auto note_port = [](ibnd_port_t* port, void* all) {
    // A port whose PortInfo got no answer is not visited, but its peer leads to it.
    for (const ibnd_port_t* end : {port, port->remoteport}) {
      if (end != nullptr) (*static_cast<FoundPorts*>(all))[end->node][end->portnum] = end;
    }
  };
  ibnd_iter_ports(fabric, note_port, &ports);

  Topology topology;
  topology.local = {fabric->from_node->guid, static_cast<PortNumber>(fabric->from_portnum)};
  for (const ibnd_node_t* node = fabric->nodes; node != nullptr; node = node->next) {
    topology.nodes[node->guid] = convert_node(*node, ports[node]);
  }
  return topology;
}

}  // namespace ibfabric
