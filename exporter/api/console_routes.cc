#include "exporter/api/console_routes.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "exporter/api/json.h"
#include "exporter/api/sample_labels.h"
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
                  {"kind", kEventKindNames[static_cast<std::size_t>(event.kind)]},
                  {"after", event.after},
                  {"before", event.before},
                  {"end", end_json(event.port, logged.node_name)},
                  {"far_end", end_json(event.peer, logged.remote_node_name)}};
  if (event.kind == EventKind::kErrors) {
    const CounterRow& counter = counter_table()[event.counter];
    json["counter"] = counter.name;
    json["increase"] = event.increase;
    if (!counter.label_name.empty()) json[std::string(counter.label_name)] = counter.label_value;
  }
  return json;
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

HttpResponse serve_events(const HttpRequest& request, std::span<const LoggedEvent> events) {
  request.allow_parameters({"after", "limit"});
  constexpr unsigned kAny = std::numeric_limits<unsigned>::max();
  const unsigned after = request.number("after", 0, kAny).value_or(0);
  const std::size_t limit = request.number("limit", 1, kAny).value_or(kAny);
  ApiJson listed = ApiJson::array();
  for (const LoggedEvent& logged : events.last(std::min(limit, events.size()))) {
    if (logged.sequence > after) listed.push_back(event_json(logged));
  }
  return json_response({{"events", std::move(listed)}});
}

}  // namespace ibfabric
