#include "exporter/api/api.h"

#include "exporter/api/console_routes.h"
#include "exporter/api/fabric_view.h"
#include "exporter/api/fault_routes.h"
#include "exporter/api/link_route.h"
#include "exporter/api/page_routes.h"
#include "exporter/api/totals.h"
#include "exporter/status_page/status_page.h"

namespace ibfabric {

std::vector<HttpRoute> Api::routes() const {
  std::vector<HttpRoute> routes = status_page_routes();
  const auto add = [&](const std::string& name, HttpHandler handler) {
    routes.push_back({"/api/v1/" + name, std::move(handler)});
  };
  // The routes that have nothing to say without a sweep.
  const auto add_for_fabric = [&](const std::string& name, auto handler) {
    add(name, [this, handler](const HttpRequest& request) {
      if (const auto fabric = sources_.fabric()) return handler(request, fabric);
      return sources_.settings().mode == "host"
                 ? text_response(404, "this exporter watches no fabric: it runs with --mode=host")
                 : text_response(503, "the first sweep has not finished");
    });
  };
  using Fabric = std::shared_ptr<const Publication>;

  add("status", [this](const HttpRequest& request) {
    return serve_status(request, sources_.settings(), sources_.fabric().get());
  });
  add("events", [this](const HttpRequest& request) {
    return serve_events(request, sources_.events(), sources_.fabric().get());
  });
  add("host",
      [this](const HttpRequest& request) { return serve_host(request, sources_.host().get()); });
  add_for_fabric("totals", [](const HttpRequest& request, const Fabric& fabric) {
    return serve_totals(request, fabric->snapshot);
  });
  add_for_fabric("link", [this](const HttpRequest& request, const Fabric& fabric) {
    return serve_link(request, FabricView(*fabric, charts_));
  });
  add_for_fabric("overview", [this](const HttpRequest& request, const Fabric& fabric) {
    return serve_overview(request, FabricView(*fabric, charts_));
  });
  add_for_fabric("nodes", [this](const HttpRequest& request, const Fabric& fabric) {
    return serve_nodes(request, FabricView(*fabric, charts_));
  });
  // Scripts act on these lists, and would take an old or empty one to mean that all is well.
  const auto add_verdict_list = [&](const std::string& name, auto handler) {
    add_for_fabric(name, [this, handler](const HttpRequest& request, const Fabric& fabric) {
      const MonitorStats& stats = fabric->snapshot->stats;
      const auto refuse = [](const std::string& why) {
        return text_response(503, "no verdict: the poller " + why);
      };
      if (sources_.is_sweeper_stuck()) return refuse("is stuck in a driver or a file system");
      if (stats.paused) return refuse("is paused");
      if (!stats.fabric_up) return refuse("has lost the fabric: " + stats.problem);
      return handler(request, fabric->snapshot);
    });
  };
  add_verdict_list("faults", serve_faults);
  add_verdict_list("drain", serve_drain);
  return routes;
}

}  // namespace ibfabric
