#include "exporter/api/fabric_view.h"

#include <algorithm>
#include <tuple>

#include "collectors/subnet_manager/subnet_manager_collector.h"

namespace ibfabric {

FabricView::FabricView(const Publication& publication, const Activity& activity)
    : snapshot_(*publication.snapshot),
      activity_(activity),
      subnet_managers_(labels_in(publication, kSubnetManagerCollector.metrics().front().name)) {
  for (const auto& [node, links] : snapshot_.verdicts->switches) {
    problems_.push_back({{node->guid, 0},
                         {},
                         Health::kDown,
                         {{"unreachable", {node->guid, 0}, {{"links", std::to_string(links)}}}}});
  }
  for (const LinkVerdict* link : snapshot_.verdicts->faulty) {
    Problem& problem = problems_.emplace_back(
        Problem{link->labels.key, link->labels.peer, health(link->labels.key)});
    positions_[link] = problems_.size() - 1;
    for (const auto& [fault, since, detail] : link->history.faults()) {
      problem.findings.push_back({spec_of(fault).name,
                                  problem.end,
                                  {{"detail", detail}, {"since", std::to_string(since)}}});
    }
  }
}

bool FabricView::leads_link(const PortRow& row) const {
  return is_primary_end(row, snapshot_.find(row.labels.peer));
}

std::vector<const Problem*> FabricView::problems() const {
  std::vector<const Problem*> all;
  all.reserve(problems_.size());
  for (const Problem& problem : problems_) all.push_back(&problem);
  return all;
}

const Problem* FabricView::problem_at(PortKey port) const {
  const auto found = positions_.find(snapshot_.verdicts->find(snapshot_, port));
  return found != positions_.end() ? &problems_[found->second] : nullptr;
}

Health FabricView::health(PortKey port) const {
  const LinkVerdict* link = snapshot_.verdicts->find(snapshot_, port);
  const PortRow* row = snapshot_.find(port);
  if (link == nullptr) return Health::kOk;
  if (row == nullptr || row->port->link.state == PortState::kDown) return Health::kDown;
  return link->history.faults().empty() ? Health::kOk : Health::kWarning;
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
