#include "exporter/api/fabric_view.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>

#include "fabric/nvidia/ports.h"

namespace ibfabric {
namespace {

// The busier direction's share of the link's rate.
std::optional<double> utilization(const PortRow& row, const std::optional<PortLoad>& traffic) {
  const auto rate = row.port->link.rate();
  if (!traffic || !rate) return std::nullopt;
  return std::max(traffic->transmit, traffic->receive) / static_cast<double>(*rate);
}

}  // namespace

std::string_view name_of(Health health) {
  constexpr std::array<std::string_view, 3> kNames = {"ok", "warning", "down"};
  return kNames[static_cast<std::size_t>(health)];
}

Health FabricView::health(PortKey port) const {
  const LinkVerdict* link = verdict_at(port);
  if (link == nullptr) return Health::kOk;
  const PortRow* row = snapshot().find(port);
  if (row == nullptr || row->port->link.state == PortState::kDown) return Health::kDown;
  return link->history.faults().empty() ? Health::kOk : Health::kWarning;
}

std::optional<PortLoad> FabricView::load(const PortRow& row) const {
  if (row.port->link.state == PortState::kDown) return std::nullopt;
  return charts_.load(row.key());
}

std::vector<const PortRow*> FabricView::busiest_links(std::size_t count) const {
  // Without access to the fabric no rate is known, and the bytes decide.
  std::vector<std::tuple<double, double, const PortRow*>> ranked;
  for (const PortRow& row : snapshot().ports) {
    const auto traffic = is_primary_end(row) ? load(row) : std::nullopt;
    if (!traffic || traffic->transmit + traffic->receive == 0) continue;
    ranked.emplace_back(-utilization(row, traffic).value_or(0),
                        -traffic->transmit - traffic->receive, &row);
  }
  std::vector<const PortRow*> busiest(std::min(count, ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(busiest));
  for (std::size_t i = 0; i < busiest.size(); ++i) busiest[i] = std::get<2>(ranked[i]);
  return busiest;
}

ApiJson FabricView::labelled_end_json(PortKey port, std::string_view node_name) const {
  ApiJson end = end_json(port, node_name);
  const Node* node = snapshot().topology->find(port.guid);
  if (node != nullptr && port.port != 0) end["panel"] = nvidia::panel_of(*node, port.port);
  return end;
}

ApiJson FabricView::link_json(const PortLabels& ends) const {
  ApiJson findings = ApiJson::array();
  if (const LinkVerdict* link = verdict_at(ends.key)) {
    for (const auto& [fault, since, detail] : link->history.faults()) {
      findings.push_back(
          {{"kind", spec_of(fault).name},
           {"details", {{"detail", detail}, {"since", since}, {"action", spec_of(fault).action}}}});
    }
  }
  return {{"end", labelled_end_json(ends.key, ends.name)},
          {"far_end", labelled_end_json(ends.peer, ends.peer_name)},
          {"health", name_of(health(ends.key))},
          {"findings", std::move(findings)}};
}

ApiJson FabricView::port_json(const PortRow& row) const {
  const LinkStatus& link = row.port->link;
  const auto traffic = load(row);
  ApiJson port = link_json(row.labels());
  port.update({{"state", name_of(link.state)},
               {"width", name_of(link.width)},
               {"speed", name_of(link.speed)},
               {"down_since", row.port->down_since},
               {"lid", row.port->lid},
               {"port_guid", format_guid(row.port->port_guid)},
               {"serial_number", verdicts().serial_number(row.labels())},
               {"transmit_bytes_per_second", traffic ? ApiJson(traffic->transmit) : ApiJson()},
               {"receive_bytes_per_second", traffic ? ApiJson(traffic->receive) : ApiJson()},
               {"utilization", number_or_null(utilization(row, traffic))}});
  return port;
}

}  // namespace ibfabric
