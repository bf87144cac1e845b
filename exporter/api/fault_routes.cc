#include "exporter/api/fault_routes.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "collectors/links/findings_report.h"
#include "collectors/links/link_names.h"
#include "collectors/links/outage_causes.h"
#include "collectors/text/hostlist.h"
#include "exporter/api/fault_list.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

LinkFilter links_of_hosts(const std::optional<std::string>& hostlist, const Topology& topology) {
  if (!hostlist) return [](const PortLabels&) { return true; };
  std::set<std::string, std::less<>> hosts;
  try {
    std::ranges::move(expand_hostlist(*hostlist), std::inserter(hosts, hosts.end()));
  } catch (const InputError& error) {
    throw BadRequest(error.what());
  }
  const auto is_listed = [&](const auto& entry) { return hosts.contains(entry.second.host); };
  if (std::ranges::none_of(topology.nodes, is_listed))
    throw BadRequest(fmt::format("the fabric has none of the hosts {}", excerpt(*hostlist)));
  return [hosts = std::move(hosts), &topology](const PortLabels& link) {
    return hosts.contains(
        host_of_link(topology.find(link.key.guid), topology.find(link.peer.guid)));
  };
}

// By host, the unreachable switch that cuts off one of its links.
std::map<std::string_view, const Node*> switches_cutting_off(const FabricSnapshot& snapshot) {
  std::map<std::string_view, const Node*> switches;
  if (snapshot.verdicts->switches.empty()) return switches;
  const std::map<Guid, Guid> causes = find_outage_causes(snapshot);
  for (const PortRow& row : snapshot.ports) {
    if (const auto cause = outage_cause(causes, row))
      switches.try_emplace(row.node->host, snapshot.topology->find(*cause));
  }
  return switches;
}

// It has no count or time, so that it stays the same while the fault does.
std::string drain_reason(const LinkVerdict& link, const Topology& topology) {
  const auto [end, far_end] = ends_of(link.labels, topology);
  return fmt::format("{}: {} to {}", spec_of(link.history.harm_to_jobs().value()).name, end.text(),
                     far_end.text());
}

// Row by row, since one tree of a fabric whose every link is faulty would double the memory.
void write_faults_json(const FabricSnapshot& snapshot, const std::vector<FaultRow>& rows,
                       const Output& output) {
  const ExpectedTopology* plan = snapshot.findings->plan();
  output(fmt::format(R"({{"time":{},"plan_problems":{},"faults":[)", snapshot.time,
                     json_text(plan != nullptr ? plan->problems : std::vector<std::string>())));
  for (const FaultRow& row : rows) {
    if (&row != rows.data()) output(",");
    output(json_text(fault_json(row)));
  }
  output("]}\n");
}

}  // namespace

HttpResponse serve_faults(const HttpRequest& request,
                          const std::shared_ptr<const FabricSnapshot>& sweep) {
  request.allow_parameters({"format", "host"});
  const std::string format = request.parameter("format").value_or("json");
  if (format != "json" && format != "csv") throw BadRequest("format must be json or csv");
  const FabricSnapshot& snapshot = *sweep;
  std::vector<FaultRow> rows =
      list_faults(snapshot, links_of_hosts(request.parameter("host"), *snapshot.topology));
  if (format == "json") {
    HttpResponse response = api_response(kJsonContentType);
    response.stream = [sweep, list = std::move(rows)](const Output& output) {
      write_faults_json(*sweep, list, output);
    };
    return response;
  }
  HttpResponse response = api_response("text/csv; charset=utf-8");
  response.headers.emplace_back("Content-Disposition", "attachment; filename=\"faults.csv\"");
  response.body = faults_csv(rows);
  return response;
}

HttpResponse serve_drain(const HttpRequest& request,
                         const std::shared_ptr<const FabricSnapshot>& sweep) {
  request.allow_parameters({});
  const FabricSnapshot& snapshot = *sweep;
  const auto switches = switches_cutting_off(snapshot);
  std::map<std::string_view, std::string> reasons;
  for (const HostVerdict& host : snapshot.verdicts->hosts) {
    const std::string_view name = host.node->host;
    if (name.empty()) continue;
    if (host.cut_off != 0 && switches.contains(name)) {
      reasons[name] = "unreachable: " + switches.at(name)->name;
    } else if (host.worst != nullptr) {
      reasons[name] = drain_reason(*host.worst, *snapshot.topology);
    } else if (host.is_off()) {
      reasons[name] = "off: all of its links are down";
    }
  }
  HttpResponse response = api_response("text/plain; charset=utf-8");
  for (const auto& [name, reason] : reasons)
    response.body += fmt::format("{}\t{}\n", spreadsheet_text(name), spreadsheet_text(reason));
  return response;
}

}  // namespace ibfabric
