#pragma once

#include <prometheus/metric_family.h>

#include <functional>
#include <string>
#include <vector>

#include "collectors/registry.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/http/message.h"

namespace ibfabric {

// The functions run on the server's threads, at each request.
struct MetricsSources {
  PublicationSlot* fabric = nullptr;
  PublicationSlot* host = nullptr;
  // Gets the fabric's publication that the same response holds, or null before the first.
  std::function<std::vector<prometheus::MetricFamily>(const Publication*)> own_metrics;
  std::function<CollectorSet()> enabled_collectors;
  std::function<bool()> ready;
  std::string telemetry_path = "/metrics";
};

// /metrics, /sd, /-/healthy and /-/ready.
std::vector<HttpRoute> metrics_routes(const MetricsSources& sources);

}  // namespace ibfabric
