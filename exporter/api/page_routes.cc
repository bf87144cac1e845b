#include "exporter/api/page_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "exporter/api/sample_labels.h"
#include "exporter/api/search.h"

namespace ibfabric {
namespace {

constexpr std::size_t kBusiestLinks = 10;
constexpr unsigned kLargestOffset = 1'000'000;

ApiJson counts_json(const FabricView& view) {
  std::map<NodeType, std::size_t> nodes;
  for (const auto& [guid, node] : view.snapshot().topology->nodes) ++nodes[node.type];
  std::size_t links = 0;
  std::size_t links_down = 0;
  for (const PortRow& row : view.snapshot().ports) {
    if (!is_primary_end(row)) continue;
    ++links;
    if (row.port->link.state == PortState::kDown && view.health(row.key()) == Health::kDown)
      ++links_down;
  }
  return {{"switches", nodes[NodeType::kSwitch]},
          {"adapters", nodes[NodeType::kAdapter]},
          {"links", links},
          {"links_down", links_down}};
}

// In the verdicts' order: unreachable switches, then faulty links.
ApiJson problem_json(const FabricView& view, std::size_t rank) {
  const Verdicts& verdicts = view.verdicts();
  if (rank >= verdicts.switches.size())
    return view.link_json(verdicts.faulty[rank - verdicts.switches.size()]->labels);
  const auto& [node, links] = verdicts.switches[rank];
  const ApiJson finding = {{"kind", "unreachable"}, {"details", {{"links", links}}}};
  return {{"end", end_json({node->guid, 0}, node->name)},
          {"far_end", nullptr},
          {"health", name_of(Health::kDown)},
          {"findings", ApiJson::array({finding})}};
}

// For each node with a problem, the position of its worst among them all.
std::map<Guid, std::size_t> problem_ranks(const Verdicts& verdicts) {
  std::map<Guid, std::size_t> ranks;
  std::size_t rank = 0;
  for (const SwitchOutage& outage : verdicts.switches) ranks.emplace(outage.node->guid, rank++);
  for (const LinkVerdict* link : verdicts.faulty) {
    for (const PortKey end : {link->labels.key, link->labels.peer}) ranks.emplace(end.guid, rank);
    ++rank;
  }
  return ranks;
}

Health worst_health(const FabricView& view, const Node& node) {
  Health worst = view.snapshot().is_reachable(node) ? Health::kOk : Health::kDown;
  for (const Port& port : node.ports)
    worst = std::max(worst, view.health({node.guid, port.number}));
  return worst;
}

ApiJson node_json(const FabricView& view, const Node& node, const SearchMatches& matches) {
  ApiJson ports = ApiJson::array();
  for (const Port& port : node.ports) {
    const PortKey key = {node.guid, port.number};
    if (covers(matches, key)) ports.push_back(view.port_json(*view.snapshot().find(key)));
  }
  return {{"guid", format_guid(node.guid)},
          {"name", node.name},
          {"description", node.description},
          {"host", node.host},
          {"type", name_of(node.type)},
          {"reachable", view.snapshot().is_reachable(node)},
          {"health", name_of(worst_health(view, node))},
          {"port_count", node.port_count},
          {"all_ports", matches.contains({node.guid, 0})},
          {"ports", std::move(ports)}};
}

}  // namespace

HttpResponse serve_overview(const HttpRequest& request, const FabricView& view) {
  request.allow_parameters({"offset", "limit"});
  const std::size_t offset = request.number("offset", 0, kLargestOffset).value_or(0);
  const std::size_t limit = request.number("limit", 1, 10'000).value_or(100);
  const std::size_t count = view.verdicts().switches.size() + view.verdicts().faulty.size();
  ApiJson problems = ApiJson::array();
  for (std::size_t rank = offset; rank < std::min(offset + limit, count); ++rank)
    problems.push_back(problem_json(view, rank));
  ApiJson busiest = ApiJson::array();
  for (const PortRow* row : view.busiest_links(kBusiestLinks))
    busiest.push_back(view.port_json(*row));
  const std::string_view managers = kSubnetManagerCollector.metrics().front().name;
  return json_response({{"counts", counts_json(view)},
                        {"subnet_managers", labels_in(view.publication(), managers)},
                        {"problem_count", count},
                        {"problems", std::move(problems)},
                        {"busiest", std::move(busiest)}});
}

HttpResponse serve_nodes(const HttpRequest& request, const FabricView& view) {
  request.allow_parameters({"search", "guid", "type", "offset", "limit"});
  const std::string search = request.parameter("search").value_or("");
  const auto guid = request.parameter("guid");
  const auto type = request.parameter("type");
  if (guid && !parse_guid(*guid)) throw BadRequest("guid must be up to 16 hex digits");
  if (type && type != "switch" && type != "adapter" && type != "router") {
    throw BadRequest("type must be switch, adapter or router");
  }
  const std::size_t offset = request.number("offset", 0, kLargestOffset).value_or(0);
  const std::size_t limit = request.number("limit", 1, 100).value_or(24);

  const SearchMatches matches = search_fabric(view.snapshot(), search, Precision::kOrPart);
  const std::map<Guid, std::size_t> ranks = problem_ranks(view.verdicts());
  // Worst first, then by name.
  std::vector<std::tuple<std::size_t, int, std::string_view, Guid>> found;
  for (const auto& [key, node] : view.snapshot().topology->nodes) {
    if ((guid && parse_guid(*guid) != key) || (type && type != name_of(node.type))) continue;
    if (!search.empty() && !touches(matches, key)) continue;
    found.emplace_back(ranks.contains(key) ? ranks.at(key) : SIZE_MAX,
                       -static_cast<int>(worst_health(view, node)), node.name, key);
  }
  std::ranges::sort(found);

  // One node at a time: as a tree, a page of large switches would take megabytes on each thread.
  HttpResponse response = api_response(kJsonContentType);
  response.body = R"({"count":)" + std::to_string(found.size()) + R"(,"nodes":[)";
  for (std::size_t i = offset; i < std::min(offset + limit, found.size()); ++i) {
    if (i != offset) response.body += ',';
    const Node& node = *view.snapshot().topology->find(std::get<3>(found[i]));
    const SearchMatches whole = {PortKey{node.guid, 0}};
    response.body += json_text(node_json(view, node, search.empty() ? whole : matches));
  }
  response.body += "]}\n";
  return response;
}

}  // namespace ibfabric
