#include "exporter/api/fabric_view.h"

#include <algorithm>
#include <tuple>

#include "collectors/links/findings_report.h"
#include "collectors/links/outage_causes.h"
#include "collectors/subnet_manager/subnet_manager_collector.h"

namespace ibfabric {

FabricView::FabricView(const Publication& publication, const Activity& activity)
    : snapshot_(*publication.snapshot),
      activity_(activity),
      subnet_managers_(labels_in(publication, kSubnetManagerCollector.metrics().front().name)) {
  const std::map<Guid, Guid> causes = find_outage_causes(snapshot_);
  std::map<Guid, std::size_t> links_by_cause;
  for (const PortRow& row : snapshot_.ports) {
    const PortKey port = row.labels.key;
    const PortRow* peer = snapshot_.find(row.labels.peer);
    if (const std::optional<Guid> cause = outage_cause(causes, row, peer)) {
      if (link_of(port).known() && explained_.insert(link_of(port)).second)
        ++links_by_cause[*cause];
    }
    if (row.port->link.state != PortState::kUnknown && !row.port->link.active())
      add({"down", port}, Health::kDown);
    if (is_peer_silent(row, peer)) add({"peer_silent", port}, Health::kWarning);
  }
  for (const auto& [cause, links] : links_by_cause) {
    add({"unreachable", {cause, 0}, {{"links", std::to_string(links)}}}, Health::kDown);
  }
  for (const RegisterNote& note : snapshot_.notes) {
    if (!note.saturated) continue;
    add({"register_saturated",
         snapshot_.ports[note.row].labels.key,
         {{"counter", register_name(note.counter)}}},
        Health::kWarning);
  }
  const LinkFindings& findings = snapshot_.findings->findings();
  for (const auto& [port, state] : findings.not_active) {
    add({"not_active", port.key, {{"state", std::string(name_of(state))}}}, Health::kWarning);
  }
  for (const auto& [port, reason, expected, actual] : findings.degraded) {
    add({"degraded",
         port.key,
         {{"reason", std::string(reason)},
          {"expected", std::string(expected)},
          {"actual", std::string(actual)}}},
        Health::kWarning);
  }
  for (const auto& [port, kind, expected, expected_name] : findings.cabling) {
    add({"cabling_mismatch",
         port.key,
         {{"kind", std::string(kMismatchKindNames[static_cast<std::size_t>(kind)])},
          {"node_name", std::string(port.name)},
          {"remote_node_name", std::string(port.peer_name)},
          {"expected_guid", expected.known() ? format_guid(expected.guid) : ""},
          {"expected_port", expected.known() ? std::to_string(expected.port) : ""},
          {"expected_node_name", std::string(expected_name)}}},
        Health::kWarning);
  }
  for (const auto& [where, run] : activity.error_runs()) {
    const LabelMap details = {{"counter", std::string(counter_table()[where.second].name)},
                              {"increase", std::to_string(run.increase)},
                              {"since", std::to_string(run.since)}};
    add({"errors", where.first, details}, Health::kWarning);
  }
}

bool FabricView::leads_link(const PortRow& row) const {
  return is_primary_end(row, snapshot_.find(row.labels.peer));
}

PortKey FabricView::link_of(PortKey port) const {
  const PortRow* row = snapshot_.find(port);
  if (row == nullptr || leads_link(*row)) return port;
  return snapshot_.find(row->labels.peer)->labels.peer == port ? row->labels.peer : PortKey{};
}

void FabricView::add(Finding finding, Health health) {
  PortKey link = link_of(finding.where);
  // An empty port matters only to a plan that expects a cable there.
  if (!link.known() && finding.kind != "cabling_mismatch") return;
  if (!link.known()) link = finding.where;
  Problem& problem = problems_[link];
  problem.end = link;
  if (const PortRow* row = snapshot_.find(link)) problem.far_end = row->labels.peer;
  problem.health = std::max(problem.health, health);
  problem.findings.push_back(std::move(finding));
}

std::vector<const Problem*> FabricView::problems() const {
  using Rank = std::tuple<Health, bool, bool>;
  std::vector<std::pair<Rank, const Problem*>> ranked;
  for (const auto& [link, problem] : problems_) {
    if (explained_.contains(link)) continue;
    const Node* far = snapshot_.topology->find(problem.far_end.guid);
    ranked.emplace_back(Rank{problem.health, link.port == 0, far != nullptr && far->is_switch()},
                        &problem);
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.first; });
  std::vector<const Problem*> sorted;
  sorted.reserve(ranked.size());
  for (const auto& entry : ranked) sorted.push_back(entry.second);
  return sorted;
}

const Problem* FabricView::problem_at(PortKey port) const {
  if (problems_.empty()) return nullptr;
  const auto found = problems_.find(link_of(port));
  return found != problems_.end() ? &found->second : nullptr;
}

Health FabricView::health(PortKey port) const {
  if (!explained_.empty() && explained_.contains(link_of(port))) return Health::kDown;
  const Problem* problem = problem_at(port);
  return problem != nullptr ? problem->health : Health::kOk;
}

std::optional<PortLoad> FabricView::load(const PortRow& row) const {
  if (row.port->link.state == PortState::kDown) return std::nullopt;
  return activity_.load(row.labels.key);
}

std::optional<double> FabricView::utilization(const PortRow& row) const {
  const auto traffic = load(row);
  const auto rate = row.port->link.rate();
  if (!traffic || !rate) return std::nullopt;
  return std::max(traffic->transmit, traffic->receive) / static_cast<double>(*rate);
}

std::vector<const PortRow*> FabricView::busiest_links(std::size_t count) const {
  // Without access to the fabric no rate is known, and the bytes decide.
  std::vector<std::tuple<double, double, const PortRow*>> ranked;
  for (const PortRow& row : snapshot_.ports) {
    const auto traffic = load(row);
    if (!traffic || traffic->transmit + traffic->receive == 0 || !leads_link(row)) continue;
    ranked.emplace_back(-utilization(row).value_or(0), -traffic->transmit - traffic->receive, &row);
  }
  std::vector<const PortRow*> busiest(std::min(count, ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(busiest));
  for (std::size_t i = 0; i < busiest.size(); ++i) busiest[i] = std::get<2>(ranked[i]);
  return busiest;
}

}  // namespace ibfabric
