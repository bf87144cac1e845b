#include "exporter/api/console_routes.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "collectors/text/text_file.h"
#include "exporter/api/json.h"
#include "exporter/api/sample_labels.h"
#include "exporter/api/search.h"
#include "exporter/build_info.h"

namespace ibfabric {
namespace {

ApiJson sweep_json(const FabricSnapshot& snapshot) {
  const MonitorStats& stats = snapshot.stats;
  ApiJson roles;
  for (std::size_t scope = 0; scope < kClearScopeNames.size(); ++scope) {
    roles[std::string(kClearScopeNames[scope])] =
        kClearRoleNames[static_cast<std::size_t>(stats.clear_role(static_cast<ClearScope>(scope)))];
  }
  ApiJson collectors = ApiJson::object();
  for (const CollectorStatus& collector : stats.collectors) {
    collectors[std::string(collector.id->name)] = collector.success;
  }
  UnixMillis last_read = 0;
  for (const PortRow& row : snapshot.ports) last_read = std::max(last_read, row.last_read);
  return {{"up", stats.fabric_up},
          {"problem", stats.problem},
          {"discovery_problem", stats.discovery_problem},
          {"paused", stats.paused},
          {"sweeps", stats.sweeps},
          {"skipped_sweeps", stats.skipped_sweeps},
          {"last_sweep_time", stats.last_sweep_time},
          {"last_sweep_seconds", to_seconds(stats.last_sweep_duration)},
          {"last_read", last_read},
          {"nodes", snapshot.topology->nodes.size()},
          {"ports", snapshot.ports.size()},
          {"ports_read", stats.ports_read},
          {"ports_failed", stats.ports_failed},
          {"clear_roles", roles},
          {"collectors", collectors}};
}

ApiJson event_json(const LoggedEvent& logged) {
  const FabricEvent& event = logged.event;
  ApiJson json = {{"sequence", logged.sequence},
                  {"kind", name_of(event.kind)},
                  {"after", event.after},
                  {"before", event.before},
                  {"end", end_json(event.port, logged.node_name)},
                  {"far_end", end_json(event.peer, logged.remote_node_name)}};
  if (!event.detail.empty()) json["detail"] = event.detail;
  if (event.has_counter()) {
    const CounterRow& counter = counter_table()[event.counter];
    json["counter"] = counter.name;
    json["increase"] = event.increase;
    if (!counter.label_name.empty()) json[std::string(counter.label_name)] = counter.label_value;
  }
  return json;
}

std::optional<UnixMillis> time_parameter(const HttpRequest& request, const std::string& name) {
  // A smaller number is surely seconds, which would silently select everything or nothing.
  constexpr UnixMillis kEarliest = 100'000'000'000;
  const auto text = request.parameter(name);
  if (!text) return std::nullopt;
  const auto time = parse_number<UnixMillis>(*text);
  if (!time || (time != 0 && time < kEarliest))
    throw BadRequest(name + " must be a time in Unix milliseconds");
  return time;
}

}  // namespace

HttpResponse serve_status(const HttpRequest& request, const ApiSettings& settings,
                          const Publication* fabric) {
  request.allow_parameters({});
  return json_response({{"version", build_version()},
                        {"time", system_time()},
                        {"mode", settings.mode},
                        {"source", settings.source},
                        {"sweep_interval_seconds", to_seconds(settings.sweep_interval)},
                        {"telemetry_path", settings.telemetry_path},
                        {"fabric", fabric != nullptr ? sweep_json(*fabric->snapshot) : nullptr}});
}

HttpResponse serve_host(const HttpRequest& request, const Publication* host) {
  request.allow_parameters({});
  const auto list = [&](std::string_view family) {
    return host != nullptr ? labels_in(*host, family) : std::vector<LabelMap>();
  };
  return json_response({{"devices", list("infiniband_host_device_info")},
                        {"ports", list("infiniband_host_port_info")}});
}

HttpResponse serve_events(const HttpRequest& request, std::vector<LoggedEvent> events,
                          const Publication* fabric) {
  request.allow_parameters({"after", "limit", "node", "since", "until"});
  constexpr unsigned kAny = std::numeric_limits<unsigned>::max();
  const unsigned after = request.number("after", 0, kAny).value_or(0);
  const std::size_t limit = request.number("limit", 1, kAny).value_or(kAny);
  const UnixMillis since = time_parameter(request, "since").value_or(0);
  const UnixMillis until =
      time_parameter(request, "until").value_or(std::numeric_limits<UnixMillis>::max());
  if (since > until) throw BadRequest("since must not be later than until");

  if (const auto node = request.parameter("node")) {
    const SearchMatches matches = fabric != nullptr
                                      ? search_fabric(*fabric->snapshot, *node, Precision::kExact)
                                      : SearchMatches();
    // A node that has been renamed or forgotten is still known to its events.
    const auto is_wanted = [&](PortKey end, const std::string& name) {
      return end.known() &&
             (covers(matches, end) || name == node || format_guid(end.guid) == node ||
              (end.port == 0 && touches(matches, end.guid)));
    };
    std::erase_if(events, [&](const LoggedEvent& logged) {
      return !is_wanted(logged.event.port, logged.node_name) &&
             !is_wanted(logged.event.peer, logged.remote_node_name);
    });
    if (events.empty() && matches.empty()) return text_response(404, "no such node or port");
  }
  std::erase_if(events, [&](const LoggedEvent& logged) {
    const FabricEvent& event = logged.event;
    const UnixMillis earliest = event.after != 0 ? event.after : event.before;
    return logged.sequence <= after || event.before < since || earliest > until;
  });
  ApiJson listed = ApiJson::array();
  for (const LoggedEvent& logged : std::span(events).last(std::min(limit, events.size())))
    listed.push_back(event_json(logged));
  return json_response({{"events", std::move(listed)}});
}

}  // namespace ibfabric
