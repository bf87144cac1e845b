#include "collectors/sl2vl/sl2vl_schedule.h"

#include <utility>
#include <vector>

#include "collectors/sl2vl/sl2vl_report.h"

namespace ibfabric {

void Sl2vlSchedule::start_round() {
  const PortKey position = last_rechecked;
  *this = {};
  last_rechecked = position;
}

void Sl2vlSchedule::add_due_ports(const Topology& topology, const Sl2vlStore& store) {
  for (auto key = admitted_.after({}); key; key = admitted_.after(*key)) {
    const Port* port = topology.find(*key);
    if (port == nullptr || !has_settled_tables(*port)) admitted_.erase(*key);
  }
  std::vector<PortKey> unmapped;
  for (const auto& [guid, node] : topology.nodes) {
    if (resting_.contains(guid)) continue;
    for (const Port& port : node.ports) {
      const PortKey key{guid, port.number};
      if (!has_settled_tables(port) || !admitted_.insert(key)) continue;
      if (store.find(key) == nullptr) {
        unmapped.push_back(key);
      } else {
        firsts_.push_back(key);
      }
    }
  }
  firsts_.insert(firsts_.begin(), unmapped.begin(), unmapped.end());
  is_behind_ = false;
}

bool Sl2vlSchedule::is_behind(Instant now) {
  if (std::erase_if(resting_, [&](const auto& entry) { return entry.second <= now; }) > 0) {
    is_behind_ = true;
  }
  return is_behind_;
}

std::optional<Sl2vlSchedule::Step> Sl2vlSchedule::take() {
  if (!firsts_.empty()) {
    const PortKey port = firsts_.front();
    firsts_.pop_front();
    return Step{port, false};
  }
  if (const std::optional<PortKey> gap = gaps_.after({})) {
    gaps_.erase(*gap);
    return Step{*gap, true};
  }
  std::optional<PortKey> recheck = rechecks_.after(last_rechecked);
  if (!recheck) recheck = rechecks_.after({});
  if (!recheck) return std::nullopt;
  last_rechecked = *recheck;
  rechecks_.erase(last_rechecked);
  return Step{last_rechecked, true};
}

std::optional<Sl2vlSchedule::Step> Sl2vlSchedule::next() {
  std::optional<Step> step = take();
  for (; step && resting_.contains(step->port.guid); step = take()) admitted_.erase(step->port);
  return step;
}

void Sl2vlSchedule::follow_up(PortKey port, bool has_gaps) {
  (has_gaps ? gaps_ : rechecks_).insert(port);
}

void Sl2vlSchedule::rest(Step step, Instant until) {
  admitted_.erase(step.port);
  resting_[step.port.guid] = until;
}

}  // namespace ibfabric
