#include <algorithm>

#include "exporter/api/api.h"
#include "exporter/http/basic_auth.h"
#include "exporter/http/metrics_routes.h"
#include "exporter/http/request_parser.h"
#include "exporter/http/router.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace ibfabric::fuzz {
namespace {

// Every route of the daemon, over one published sweep and with no socket.
class Routing {
 public:
  Routing() {
    Rig rig;
    rig.exporter.sweep(2);
    api_.observe(*rig.latest.snapshot);
    slot_.publish({rig.latest.reports, rig.latest.snapshot});
  }

  std::vector<HttpRoute> routes() {
    std::vector<HttpRoute> all = metrics_routes(
        {.fabric = &slot_,
         .host = &host_slot_,
         .own_metrics = [](const Publication*,
                           const Publication*) { return std::vector<prometheus::MetricFamily>(); },
         .enabled_collectors = CollectorSet::defaults,
         .ready = [] { return true; }});
    std::ranges::copy(api_.routes(), std::back_inserter(all));
    return all;
  }

 private:
  PublicationSlot slot_;
  PublicationSlot host_slot_;
  Api api_{{.fabric = [this] { return slot_.latest(); },
            .host = [] { return nullptr; },
            .events = [] { return std::vector<LoggedEvent>(); },
            .settings =
                [] {
                  return ApiSettings{"fabric", "fabric", std::chrono::seconds(2)};
                },
            .is_sweeper_stuck = [] { return false; }}};
};

}  // namespace

// One line each: the path, the query, and the values of the headers below.
bool http_request(std::string_view input) {
  static Routing routing;
  static Router router(routing.routes(), 1);
  HttpRequest request{.path = std::string(take_line(input)),
                      .query = parse_query(take_line(input))};
  for (const char* name : {"accept", "accept-encoding", "host", "authorization"}) {
    request.headers.emplace_back(name, take_line(input));
  }
  // No password matches a hash that is none, which also spares the fuzzer bcrypt's time.
  require(!BasicAuth().allows({{"user", "*"}}, request.header("authorization")), "nobody gets in");

  int status = 0;
  router.answer(request, [&status](const HttpResponse& response) {
    if (response.stream) response.stream([](std::string_view) {});
    status = response.status;
  });
  require(status < 500, "no request makes a handler fail");
  return status == 200;
}

}  // namespace ibfabric::fuzz
