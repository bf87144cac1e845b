#include "exporter/daemon/link_requests.h"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/fabric_snapshot.h"
#include "collectors/text/text_file.h"
#include "exporter/api/sample_labels.h"

namespace ibfabric {
namespace {

// A node's GUID, name or description, or else a host with all of its adapters.
std::vector<const Node*> nodes_named(const Topology& topology, const std::string& name) {
  std::vector<const Node*> named;
  std::vector<const Node*> in_host;
  const std::optional<Guid> guid = name.starts_with("0x") ? parse_guid(name) : std::nullopt;
  for (const auto& [key, node] : topology.nodes) {
    if (guid == key || trim(node.name) == name || trim(node.description) == name)
      named.push_back(&node);
    if (node.host == name) in_host.push_back(&node);
  }
  if (!in_host.empty()) return in_host;
  if (named.size() > 1) {
    throw BadRequest(
        fmt::format("{} nodes are named {}; give a GUID", named.size(), excerpt(name)));
  }
  return named;
}

bool is_faulty_device(const Publication* host, const std::string& name) {
  return host != nullptr &&
         std::ranges::any_of(labels_in(*host, "infiniband_host_port_fault"),
                             [&](const LabelMap& labels) { return labels.at("device") == name; });
}

}  // namespace

LinkRequest read_link_request(LinkRequest::Kind kind, const HttpRequest& request,
                              const Publication* fabric, const Publication* host) {
  request.allow_parameters({"node", "port"});
  const std::string name(trim(request.parameter("node").value_or("")));
  const std::optional<unsigned> number = request.number("port", 1, 254);
  if (name.empty()) throw BadRequest("say which link, as in ?node=leaf01&port=5");

  const std::vector<const Node*> nodes = fabric != nullptr
                                             ? nodes_named(*fabric->snapshot->topology, name)
                                             : std::vector<const Node*>();
  if (nodes.empty() && is_faulty_device(host, name))
    return {kind, {}, name, number ? std::to_string(*number) : ""};
  if (nodes.empty())
    throw BadRequest(fmt::format("no node, host or faulty device is named {}", excerpt(name)));

  const bool forgets = kind == LinkRequest::Kind::kForget;
  LinkRequest found{kind};
  for (const Node* node : nodes) {
    for (const Port& port : node->ports) {
      const bool fits = !forgets || port.link.state == PortState::kDown;
      if (fits && number.value_or(port.number) == port.number)
        found.ports.push_back({node->guid, port.number});
    }
  }
  if (found.ports.empty()) {
    throw BadRequest(
        fmt::format("{} has no such link{}", excerpt(name), forgets ? " that is down" : ""));
  }
  // One repair must not wipe the history of a whole switch or host.
  if (!forgets && found.ports.size() > 1) {
    throw BadRequest(fmt::format("that fits {} links; name one switch or adapter, and its port",
                                 found.ports.size()));
  }
  return found;
}

}  // namespace ibfabric
