#include "exporter/api/link_route.h"

#include <nlohmann/json.hpp>

#include "exporter/api/sample_labels.h"
#include "exporter/api/search.h"

namespace ibfabric {
namespace {

// Null unless the cables collector has read the port.
ApiJson module_json(const Publication& publication, PortKey port) {
  const auto cable = find_samples(publication.reports, "infiniband_port_cable_info", port);
  if (cable.empty()) return nullptr;
  const auto values = [&](const std::string& name) {
    std::vector<double> all;
    for (const FoundSample& sample :
         find_samples(publication.reports, "infiniband_port_module_" + name, port))
      all.push_back(sample.value);
    return all;
  };
  return {{"cable", cable.front().labels},
          {"celsius", values("temperature_celsius")},
          {"receive_watts", values("receive_power_watts")},
          {"transmit_watts", values("transmit_power_watts")}};
}

ApiJson link_end_json(const FabricView& view, const PortRow& row) {
  ApiJson chart = ApiJson::array();
  for (const ChartPoint& point : view.charts().of(row.key())) {
    chart.push_back({{"after", point.after},
                     {"before", point.before},
                     {"errors", point.errors},
                     {"load", number_or_null(point.load)},
                     {"waiting", number_or_null(point.waiting)}});
  }
  ApiJson end = view.port_json(row);
  end["module"] = module_json(view.publication(), row.key());
  end["chart"] = std::move(chart);
  return end;
}

ApiJson history_json(const LinkVerdict* link) {
  ApiJson events = ApiJson::array();
  if (link == nullptr) return events;
  const PortLabels& ends = link->labels;
  for (const LinkEvent& event : link->history.events()) {
    ApiJson json = {{"kind", name_of(event.kind)},
                    {"before", event.time},
                    {"end", event.end == End::kNear ? end_json(ends.key, ends.name)
                                                    : end_json(ends.peer, ends.peer_name)},
                    {"increase", event.increase},
                    {"detail", event.detail}};
    if (FabricEvent{.kind = event.kind}.has_counter())
      json["counter"] = counter_table()[event.counter].name;
    events.push_back(std::move(json));
  }
  return events;
}

std::vector<PortLabels> links_at(const FabricView& view, const std::string& node, PortNumber port) {
  // A link that is only in the expected topology has no port to search for.
  const LinkVerdict* planned = view.verdict_at({parse_guid(node).value_or(0), port});
  if (planned != nullptr && planned->history.has(Fault::kMissing)) return {planned->labels};
  std::vector<PortLabels> links;
  for (const PortKey match : search_fabric(view.snapshot(), node, Precision::kExact)) {
    const PortRow* row = view.snapshot().find({match.guid, port});
    if (row != nullptr && (match.port == 0 || match.port == port)) links.push_back(row->labels());
  }
  return links;
}

}  // namespace

HttpResponse serve_link(const HttpRequest& request, const FabricView& view) {
  request.allow_parameters({"node", "port"});
  const auto node = request.parameter("node");
  const auto port = request.number("port", 1, 255);
  if (!node || !port) throw BadRequest("node and port are both needed");
  const std::vector<PortLabels> links = links_at(view, *node, static_cast<PortNumber>(*port));
  if (links.empty()) return text_response(404, "no link is known at that node and port");
  if (links.size() > 1) throw BadRequest("that name fits several nodes; give a GUID");

  const PortLabels& ends = links.front();
  ApiJson link = view.link_json(ends);
  link["events"] = history_json(view.verdict_at(ends.key));
  link["ports"] = ApiJson::array();
  for (const PortKey end : {ends.key, ends.peer}) {
    // A former peer may be part of another link by now.
    const PortRow* row = view.snapshot().find(end);
    if (row != nullptr && (end == ends.key || row->port->peer == ends.key))
      link["ports"].push_back(link_end_json(view, *row));
  }
  return json_response(link);
}

}  // namespace ibfabric
