#pragma once

#include "exporter/api/fabric_view.h"
#include "exporter/http/message.h"

namespace ibfabric {

// One link: its verdict and events, and each end's state, cable, light and charts.
HttpResponse serve_link(const HttpRequest& request, const FabricView& view);

}  // namespace ibfabric
