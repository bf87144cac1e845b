#pragma once

#include <optional>
#include <vector>

#include "collectors/health/verdicts.h"
#include "exporter/api/json.h"
#include "exporter/api/port_charts.h"
#include "exporter/exposition/publication_slot.h"

namespace ibfabric {

// In rising order of concern.
enum class Health : std::uint8_t { kOk, kWarning, kDown };
std::string_view name_of(Health health);

// One sweep's verdicts and load, as the page shows them. It judges nothing itself.
// It lives for one request, within its arguments' lives.
class FabricView {
 public:
  FabricView(const Publication& publication, const PortCharts& charts)
      : publication_(publication), charts_(charts) {}

  const Publication& publication() const { return publication_; }
  const PortCharts& charts() const { return charts_; }
  const FabricSnapshot& snapshot() const { return *publication_.snapshot; }
  const Verdicts& verdicts() const { return *snapshot().verdicts; }
  const LinkVerdict* verdict_at(PortKey port) const { return verdicts().find(snapshot(), port); }

  Health health(PortKey port) const;
  std::vector<const PortRow*> busiest_links(std::size_t count) const;

  // Like end_json, with the port's panel label.
  ApiJson labelled_end_json(PortKey port, std::string_view node_name) const;
  // The ends, health and findings of the link, from the end that `ends` starts at.
  ApiJson link_json(const PortLabels& ends) const;
  // The same, with the port's state, addresses and load.
  ApiJson port_json(const PortRow& row) const;

 private:
  std::optional<PortLoad> load(const PortRow& row) const;

  const Publication& publication_;
  const PortCharts& charts_;
};

}  // namespace ibfabric
