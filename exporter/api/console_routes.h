#pragma once

#include "exporter/api/api.h"

namespace ibfabric {

// Any publication may be null.
HttpResponse serve_status(const HttpRequest& request, const ApiSettings& settings,
                          const Publication* fabric);
HttpResponse serve_host(const HttpRequest& request, const Publication* host);
HttpResponse serve_events(const HttpRequest& request, std::vector<LoggedEvent> events,
                          const Publication* fabric);

}  // namespace ibfabric
