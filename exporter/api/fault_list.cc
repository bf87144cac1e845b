#include "exporter/api/fault_list.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <set>

#include "collectors/links/link_names.h"
#include "collectors/links/outage_causes.h"
#include "collectors/text/csv.h"
#include "collectors/text/text_file.h"

namespace ibfabric {
namespace {

std::set<Guid> wanted_outages(const FabricSnapshot& snapshot, const LinkFilter& is_wanted) {
  std::set<Guid> wanted;
  if (snapshot.verdicts->switches.empty()) return wanted;
  const std::map<Guid, Guid> causes = find_outage_causes(snapshot);
  for (const PortRow& row : snapshot.ports) {
    const std::optional<Guid> cause = outage_cause(causes, row);
    if (cause && is_wanted(row.labels())) wanted.insert(*cause);
  }
  return wanted;
}

FaultRow row_of_switch(const SwitchOutage& outage) {
  FaultRow row{
      .fault = "unreachable",
      .faults = "unreachable",
      .ends = {NamedEnd{outage.node->name, {outage.node->guid}}},
      .detail = fmt::format("takes {} link{} with it", outage.links, outage.links == 1 ? "" : "s"),
      .action = "Check the switch's power, then its uplinks."};
  for (const Port& port : outage.node->ports) row.since = std::max(row.since, port.down_since);
  return row;
}

FaultRow row_of_link(const LinkVerdict& link, const FabricSnapshot& snapshot) {
  const LinkFault& worst = link.history.faults().front();
  std::vector<std::string_view> details;
  for (const LinkFault& fault : link.history.faults()) {
    if (!fault.detail.empty()) details.emplace_back(fault.detail);
  }
  return {.fault = spec_of(worst.fault).name,
          .faults = link.history.fault_names(),
          .ends = ends_of(link.labels, *snapshot.topology),
          .host = link.host,
          .serial_number = snapshot.verdicts->serial_number(link.labels),
          .detail = fmt::format("{}", fmt::join(details, "; ")),
          .action = spec_of(worst.fault).action,
          .since = worst.since,
          .history = &link.history};
}

// A spreadsheet would take 1/12/2 for a date, and 0012E4 for a number.
std::string never_a_number(std::string_view text) {
  const bool is_numeric = trim(text).find_first_of("0123456789.(") == 0;
  return fmt::format("{}{}", is_numeric ? "'" : "", text);
}

ApiJson named_end_json(const NamedEnd& end) {
  if (end.name.empty() && !end.key.known()) return nullptr;
  return {{"name", end.name},
          {"guid", end.key.known() ? ApiJson(format_guid(end.key.guid)) : nullptr},
          {"port", end.key.port},
          {"panel", end.panel}};
}

ApiJson link_events_json(const LinkHistory& history) {
  ApiJson events = ApiJson::array();
  for (const LinkEvent& event : history.events()) {
    ApiJson& json = events.emplace_back(ApiJson{{"kind", name_of(event.kind)},
                                                {"at", event.end == End::kNear ? "end" : "far_end"},
                                                {"time", event.time}});
    if (!event.detail.empty()) json["detail"] = event.detail;
    if (event.increase != 0) json["increase"] = event.increase;
    if (FabricEvent{event.kind}.has_counter()) json["counter"] = register_name(event.counter);
  }
  return events;
}

}  // namespace

std::string NamedEnd::text() const {
  std::string shown = name.empty() && key.known() ? format_guid(key.guid) : without_controls(name);
  if (key.port != 0) shown += fmt::format(" port {}", key.port);
  return panel.empty() ? shown : fmt::format("{} ({})", shown, panel);
}

std::array<NamedEnd, 2> ends_of(const PortLabels& link, const Topology& topology) {
  const Node* node = topology.find(link.key.guid);
  const Node* far_node = topology.find(link.peer.guid);
  const LinkNames names(link, node, far_node);
  const auto if_there = [](const Node* owner, PortKey key) {
    return PortKey{owner != nullptr ? key.guid : 0, key.port};
  };
  return {NamedEnd{std::string(names.name), if_there(node, link.key), names.panel},
          NamedEnd{std::string(names.far_name), if_there(far_node, link.peer), names.far_panel}};
}

std::vector<FaultRow> list_faults(const FabricSnapshot& snapshot, const LinkFilter& is_wanted) {
  std::vector<FaultRow> rows;
  const std::set<Guid> outages = wanted_outages(snapshot, is_wanted);
  for (const SwitchOutage& outage : snapshot.verdicts->switches) {
    if (outages.contains(outage.node->guid)) rows.push_back(row_of_switch(outage));
  }
  for (const LinkVerdict* link : snapshot.verdicts->faulty) {
    const bool is_only_cut_off =
        link->is_cut_off && link->history.faults().size() == 1 && link->history.has(Fault::kDown);
    if (!is_only_cut_off && is_wanted(link->labels)) rows.push_back(row_of_link(*link, snapshot));
  }
  return rows;
}

std::string faults_csv(const std::vector<FaultRow>& rows) {
  std::string text = csv_line(CsvRow{"fault", "faults", "node", "port", "panel", "guid",
                                     "remote_node", "remote_port", "remote_panel", "remote_guid",
                                     "host", "serial_number", "since", "detail", "action"});
  for (const FaultRow& row : rows) {
    CsvRow cells = {std::string(row.fault), row.faults};
    for (const auto& [name, key, panel] : row.ends) {
      cells.insert(cells.end(),
                   {never_a_number(name), key.port != 0 ? std::to_string(key.port) : "",
                    never_a_number(panel), key.known() ? format_guid(key.guid) : ""});
    }
    cells.insert(cells.end(),
                 {never_a_number(row.host), never_a_number(row.serial_number),
                  row.since != 0 ? fmt::format("{:%FT%T}Z", fmt::gmtime(row.since / 1000)) : "",
                  row.detail, std::string(row.action)});
    text += csv_line(cells);
  }
  return text;
}

ApiJson fault_json(const FaultRow& row) {
  ApiJson faults = ApiJson::array();
  if (row.history == nullptr) {
    faults.push_back({{"fault", row.fault}, {"since", row.since}, {"detail", row.detail}});
  } else {
    for (const auto& [fault, since, detail] : row.history->faults())
      faults.push_back({{"fault", spec_of(fault).name}, {"since", since}, {"detail", detail}});
  }
  return {{"fault", row.fault},
          {"faults", std::move(faults)},
          {"end", named_end_json(row.ends[0])},
          {"far_end", named_end_json(row.ends[1])},
          {"host", row.host},
          {"serial_number", row.serial_number},
          {"action", row.action},
          {"events", row.history != nullptr ? link_events_json(*row.history) : ApiJson::array()}};
}

}  // namespace ibfabric
