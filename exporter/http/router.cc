#include "exporter/http/router.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "exporter/logging/log.h"

namespace ibfabric {
namespace {

HttpResponse run_handler(const HttpRoute& route, const HttpRequest& request) {
  if (std::ranges::find(route.methods, request.method) == route.methods.end()) {
    const std::string allowed = listed({route.methods.begin(), route.methods.end()});
    HttpResponse response = text_response(405, "This path takes " + allowed + ".");
    response.headers.emplace_back("Allow", allowed);
    return response;
  }
  try {
    return route.handler(request);
  } catch (const BadRequest& error) {
    return text_response(400, error.what());
  } catch (const std::exception& error) {
    write_log(LogLevel::kError, "request failed", {{"path", route.path}, {"error", error.what()}});
    return text_response(500, "Internal error: see the exporter's log.");
  }
}

}  // namespace

Router::Router(std::vector<HttpRoute> routes, unsigned max_requests)
    : routes_(std::move(routes)), max_requests_(max_requests) {}

void Router::answer(const HttpRequest& request, const std::function<void(HttpResponse)>& send) {
  const auto route = std::ranges::find(routes_, request.path, &HttpRoute::path);
  if (route == routes_.end())
    return send(text_response(404, "Not found. The status page is at /."));
  if (!route->counts_as_scrape) return send(run_handler(*route, request));

  if (requests_.fetch_add(1) >= max_requests_) {
    --requests_;
    HttpResponse busy = text_response(
        503, fmt::format("{} requests are under way, which is the limit of --web.max-requests.",
                         max_requests_));
    busy.headers.emplace_back("Retry-After", "1");
    return send(std::move(busy));
  }
  const auto leave = [](std::atomic<unsigned>* requests) { --*requests; };
  const std::unique_ptr<std::atomic<unsigned>, decltype(leave)> place(&requests_, leave);
  send(run_handler(*route, request));
}

}  // namespace ibfabric
