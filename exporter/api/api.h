#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "exporter/api/port_charts.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/http/message.h"
#include "exporter/logging/event_log.h"

namespace ibfabric {

struct ApiSettings {
  std::string mode;    // As --mode spells it.
  std::string source;  // As --counters.source spells it.
  Duration sweep_interval{};
  std::string telemetry_path;
};

// Called on the server's threads. A publication is null until there is one.
struct ApiSources {
  std::function<std::shared_ptr<const Publication>()> fabric;
  std::function<std::shared_ptr<const Publication>()> host;
  std::function<std::vector<LoggedEvent>()> events;
  std::function<ApiSettings()> settings;
  std::function<bool()> is_sweeper_stuck;  // As the health checks judge it.
};

// The status page and /api/v1/. Answers are worked out when they are asked for.
class Api {
 public:
  explicit Api(ApiSources sources) : sources_(std::move(sources)) {}

  // For each sweep, from one thread.
  void observe(const FabricSnapshot& snapshot) { charts_.note(snapshot); }

  // The routes must not outlive this object.
  std::vector<HttpRoute> routes() const;

 private:
  ApiSources sources_;
  PortCharts charts_;
};

}  // namespace ibfabric
