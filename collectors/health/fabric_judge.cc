#include "collectors/health/fabric_judge.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "collectors/health/conditions.h"
#include "collectors/links/findings_report.h"
#include "collectors/links/link_names.h"
#include "collectors/links/outage_causes.h"

namespace ibfabric {
namespace {

const PortRow* row_at(const FabricSnapshot& snapshot, std::uint32_t row) {
  return row == LinkIndex::kNone ? nullptr : &snapshot.ports[row];
}

bool is_down(const FabricSnapshot& snapshot, const LinkIndex::Link& link) {
  return snapshot.ports[link.near_row].port->link.state == PortState::kDown;
}

// Lower is worse: the gravest fault, then more drops, more errors, and links between switches.
auto rank_of(const LinkVerdict& link) {
  double errors = 0;
  for (const ErrorCount& each : link.history.counted_errors())
    errors += static_cast<double>(each.count);
  const bool to_switch = link.far_node != nullptr && link.far_node->is_switch();
  return std::tuple(link.history.faults().front().fault, -link.history.counted_drops(), -errors,
                    !to_switch, &link);
}

}  // namespace

std::shared_ptr<const Verdicts> FabricJudge::judge(const FabricSnapshot& snapshot,
                                                   std::span<FabricEvent> events,
                                                   Evidence evidence) {
  const Standards standards(options_.health,
                            std::max(options_.sweep_interval, snapshot.stats.last_sweep_duration),
                            snapshot.time);
  auto verdicts = std::make_shared<Verdicts>();
  verdicts->cable_serial_numbers = std::move(evidence.cable_serial_numbers);
  follow_topology(snapshot);
  note_events(snapshot, events, standards);
  note_conditions(snapshot, find_conditions(snapshot));
  note_conditions(snapshot, std::move(evidence.conditions));
  note_waiting(snapshot, standards);
  note_outages(snapshot, standards, *verdicts);
  if (!records_.empty()) {
    for (const LinkIndex::Machine& machine : index_.machines)
      note_restarts(snapshot, machine, standards);
  }
  judge_links(snapshot, standards, *verdicts);
  judge_hosts(snapshot, *verdicts);

  for (FabricEvent& event : events) {
    const LinkVerdict* link = verdicts->find(snapshot, event.port);
    const bool to_host =
        link != nullptr && link->far_node != nullptr && !link->far_node->is_switch();
    const bool is_asked_for =
        event.kind == EventKind::kRepaired || event.kind == EventKind::kCableReplaced;
    event.routine = event.kind == EventKind::kRestarted ||
                    (event.kind == EventKind::kErrorsFound && !is_physical_error(event.counter)) ||
                    (to_host && !is_asked_for && link->history.is_booting(snapshot.time) &&
                     !link->is_cut_off && link->history.faults().empty());
  }
  return verdicts;
}

// A cable that leads somewhere else is another link, with no past.
void FabricJudge::follow_topology(const FabricSnapshot& snapshot) {
  if (snapshot.topology == index_.topology) return;
  std::vector<WaitReading> waits(snapshot.ports.size());
  if (index_.topology) {
    std::size_t row = 0;
    for (const auto& [guid, node] : index_.topology->nodes) {
      for (const Port& port : node.ports) {
        const PortRow* now = snapshot.find({guid, port.number});
        if (now != nullptr)
          waits[static_cast<std::size_t>(now - snapshot.ports.data())] = waits_[row];
        ++row;
      }
    }
  }
  waits_ = std::move(waits);
  index_ = LinkIndex(snapshot);
  std::erase_if(records_, [&](const auto& entry) {
    const LinkIndex::Link* link = link_at(snapshot, entry.first);
    if (link == nullptr) return !entry.second.history.has(Fault::kMissing);
    const PortLabels near = snapshot.ports[link->near_row].labels();
    return near.key != entry.first || near.peer != entry.second.far_end;
  });
}

const LinkIndex::Link* FabricJudge::link_at(const FabricSnapshot& snapshot, PortKey port) const {
  const PortRow* row = snapshot.find(port);
  if (row == nullptr) return nullptr;
  const std::uint32_t link =
      index_.link_of_row[static_cast<std::size_t>(row - snapshot.ports.data())];
  return link == LinkIndex::kNone ? nullptr : &index_.links[link];
}

FabricJudge::Record& FabricJudge::record_of(const FabricSnapshot& snapshot,
                                            const LinkIndex::Link& link) {
  const PortLabels near = snapshot.ports[link.near_row].labels();
  return records_.try_emplace(near.key, Record{near.peer}).first->second;
}

FabricJudge::Record* FabricJudge::find_record(const FabricSnapshot& snapshot,
                                              const LinkIndex::Link& link) {
  const auto found = records_.find(snapshot.ports[link.near_row].key());
  return found != records_.end() ? &found->second : nullptr;
}

void FabricJudge::note_events(const FabricSnapshot& snapshot, std::span<const FabricEvent> events,
                              const Standards& standards) {
  for (const FabricEvent& event : events) {
    if (event.kind == EventKind::kFailover) continue;
    // Only a restart of a whole switch says anything of each of its links.
    if (event.port.port == 0 && event.kind != EventKind::kRestarted) continue;
    for (const PortKey port : snapshot.topology->keys_served_by(event.port)) {
      const LinkIndex::Link* link = link_at(snapshot, port);
      if (link == nullptr) continue;
      const PortLabels near = snapshot.ports[link->near_row].labels();
      // It happened to the cable that was there before.
      if (event.peer.known() && event.peer != (port == near.key ? near.peer : near.key)) continue;
      Record& record = record_of(snapshot, *link);
      record.history.note(event, port == near.key ? End::kNear : End::kFar, standards);
      record.has_restarted_end |= event.kind == EventKind::kRestarted;
    }
  }
}

void FabricJudge::note_conditions(const FabricSnapshot& snapshot,
                                  std::vector<Condition> conditions) {
  for (Condition& condition : conditions) {
    if (const LinkIndex::Link* link = link_at(snapshot, condition.port)) {
      record_of(snapshot, *link).conditions.push_back(std::move(condition));
    }
  }
}

void FabricJudge::note_waiting(const FabricSnapshot& snapshot, const Standards& standards) {
  static const CounterId wait = counter_named("transmit_wait_ticks");
  if (wait >= snapshot.columns.size() || snapshot.columns[wait].empty()) {
    for (std::size_t row = 0; row < waits_.size(); ++row)
      waits_[row] = {0, snapshot.ports[row].wait_read};
    return;
  }
  for (std::uint32_t number = 0; number < waits_.size(); ++number) {
    const PortRow& row = snapshot.ports[number];
    const WaitReading now{snapshot.columns[wait][number], row.wait_read};
    if (now.time == waits_[number].time) continue;
    const WaitReading before = std::exchange(waits_[number], now);
    const std::optional<std::uint64_t> rate = row.port->link.rate();
    const std::uint32_t position = index_.link_of_row[number];
    if (before.time == 0 || now.time < before.time || now.ticks < before.ticks || !rate ||
        position == LinkIndex::kNone)
      continue;

    const LinkIndex::Link& link = index_.links[position];
    const double share = wait_share(now.ticks - before.ticks, now.time - before.time, *rate);
    const bool is_high = 100 * share >= standards.options.congestion_percent;
    if (Record* record = is_high ? &record_of(snapshot, link) : find_record(snapshot, link)) {
      record->history.note_waiting(link.near_row == number ? End::kNear : End::kFar, share,
                                   now.time - before.time, standards);
    }
  }
}

// An unreachable switch is one fault, however many links it takes with it. So is a link that the
// expected topology has and that was never seen.
void FabricJudge::note_outages(const FabricSnapshot& snapshot, const Standards& standards,
                               Verdicts& verdicts) {
  const std::map<Guid, Guid> causes = find_outage_causes(snapshot);
  std::map<Guid, int> links_by_cause;
  for (auto& [end, record] : records_) record.is_cut_off = false;
  for (const LinkIndex::Link& link :
       causes.empty() ? std::span<const LinkIndex::Link>() : index_.links) {
    const std::optional<Guid> cause = outage_cause(causes, snapshot.ports[link.near_row]);
    if (!cause) continue;
    ++links_by_cause[*cause];
    Record& record = record_of(snapshot, link);
    record.is_cut_off = true;
    record.history.note_boot(Excuse::kRestart, standards);
  }
  for (const auto& [cause, links] : links_by_cause)
    verdicts.switches.push_back({snapshot.topology->find(cause), links});

  for (const CablingMismatch& mismatch : snapshot.findings->findings().cabling) {
    if (mismatch.kind != MismatchKind::kMissing ||
        link_at(snapshot, mismatch.port.key) != nullptr ||
        link_at(snapshot, mismatch.expected) != nullptr)
      continue;
    Record& record = records_[mismatch.port.key];
    record.far_end = mismatch.expected;
    record.missing = &mismatch;
    record.conditions.push_back({mismatch.port.key, Fault::kMissing});
  }
}

// A machine has restarted if all of its links dropped together. One whose other links stayed up has
// not.
void FabricJudge::note_restarts(const FabricSnapshot& snapshot, const LinkIndex::Machine& machine,
                                const Standards& standards) {
  const UnixMillis recently = standards.now - 2 * standards.settle;
  std::vector<Record*> disturbed;
  std::size_t down = 0;
  std::size_t long_down = 0;
  for (const std::uint32_t position : machine.links) {
    const LinkIndex::Link& link = index_.links[position];
    Record* record = find_record(snapshot, link);
    const bool has_dropped = record != nullptr && record->history.has_dropped_since(recently);
    if (record == nullptr ||
        (!has_dropped && !is_down(snapshot, link) && !record->has_restarted_end))
      return;
    down += is_down(snapshot, link) ? 1 : 0;
    long_down += is_down(snapshot, link) && !has_dropped ? 1 : 0;
    disturbed.push_back(record);
  }
  const bool is_off = down == machine.links.size() && !machine.node->is_switch();
  const bool is_sure = machine.links.size() - long_down >= 2 ||
                       std::ranges::any_of(disturbed, &Record::has_restarted_end);
  for (Record* record : disturbed) {
    if (is_sure || is_off) {
      record->history.note_boot(is_sure ? Excuse::kRestart : Excuse::kMaybeRestart, standards);
    } else if (!machine.node->is_switch()) {
      record->history.excuse_drops(Excuse::kMaybeRestart);
    }
  }
}

bool FabricJudge::has_left_plan(const FabricSnapshot& snapshot, PortKey end, Record& record) {
  const ExpectedTopology* plan = snapshot.findings->plan();
  if (plan == nullptr) return false;
  if (plan->links.contains(end) || plan->links.contains(record.far_end)) {
    record.was_planned = true;
    return false;
  }
  // A plan may cover only part of the fabric, so a link must have been in it or at odds with it.
  record.was_planned |= record.history.has(Fault::kMiscabled);
  return record.was_planned;
}

void FabricJudge::judge_links(const FabricSnapshot& snapshot, const Standards& standards,
                              Verdicts& verdicts) {
  for (auto entry = records_.begin(); entry != records_.end();) {
    Record& record = entry->second;
    const LinkIndex::Link* link = link_at(snapshot, entry->first);
    const PortRow* near = link != nullptr ? &snapshot.ports[link->near_row] : nullptr;
    const PortRow* far = link != nullptr ? row_at(snapshot, link->far_row) : nullptr;
    const CablingMismatch* missing = std::exchange(record.missing, nullptr);
    PortLabels labels = near != nullptr ? near->labels() : PortLabels();
    if (missing != nullptr)
      labels = {entry->first, missing->expected, missing->port.name, missing->expected_name};
    const bool is_unplanned = has_left_plan(snapshot, entry->first, record) && link != nullptr &&
                              is_down(snapshot, *link);
    if (is_unplanned) unplanned_.push_back(entry->first);

    const std::vector<Condition> conditions = std::exchange(record.conditions, {});
    record.has_restarted_end = false;
    record.history.judge(
        {.is_settled = near != nullptr && near->port->link.active() && near->answering &&
                       far != nullptr && far->answering,
         .is_fast = near != nullptr && is_fast_link(near->port->link.rate().value_or(0)),
         .conditions = conditions,
         .names = {labels.name, labels.peer_name}},
        standards);
    if (!labels.key.known() || is_unplanned || record.history.is_blank(standards.now)) {
      entry = records_.erase(entry);
      continue;
    }
    const Node* node = snapshot.topology->find(labels.key.guid);
    const Node* far_node = snapshot.topology->find(labels.peer.guid);
    verdicts.links.push_back(
        {labels, node, far_node, host_of_link(node, far_node), record.history, record.is_cut_off});
    ++entry;
  }

  std::vector<decltype(rank_of(verdicts.links.front()))> ranks;
  for (const LinkVerdict& link : verdicts.links) {
    if (!link.history.faults().empty()) ranks.push_back(rank_of(link));
  }
  std::ranges::sort(ranks);
  for (const auto& rank : ranks) verdicts.faulty.push_back(std::get<const LinkVerdict*>(rank));
}

void FabricJudge::judge_hosts(const FabricSnapshot& snapshot, Verdicts& verdicts) const {
  std::vector<const LinkVerdict*> by_link(index_.links.size());
  for (const LinkVerdict& verdict : verdicts.links) {
    if (const LinkIndex::Link* link = link_at(snapshot, verdict.labels.key))
      by_link[static_cast<std::size_t>(link - index_.links.data())] = &verdict;
  }
  for (const LinkIndex::Machine& machine : index_.machines) {
    if (machine.node->is_switch() || machine.node->type == NodeType::kUnknown) continue;
    HostVerdict& host = verdicts.hosts.emplace_back(HostVerdict{machine.node});
    for (const std::uint32_t position : machine.links) {
      const LinkVerdict* link = by_link[position];
      if (is_down(snapshot, index_.links[position])) {
        ++host.down;
        host.cut_off += link != nullptr && link->is_cut_off ? 1 : 0;
      } else {
        ++(link != nullptr && !link->history.faults().empty() ? host.faulty : host.healthy);
      }
      const auto harm = link != nullptr ? link->history.harm_to_jobs() : std::nullopt;
      if (harm && (host.worst == nullptr || harm < host.worst->history.harm_to_jobs()))
        host.worst = link;
    }
  }
}

bool FabricJudge::keeps(PortKey port, PortKey peer) const {
  return std::ranges::any_of(
      std::array{std::pair(port, peer), std::pair(peer, port)}, [&](const auto& ends) {
        const auto found = records_.find(ends.first);
        return found != records_.end() && found->second.far_end == ends.second &&
               (found->second.is_cut_off || found->second.history.has(Fault::kDown));
      });
}

void FabricJudge::encode(MessageWriter& out) const {
  for (const auto& [end, record] : records_) {
    MessageWriter entry(out, 1);
    entry.numbers(end.guid, end.port, record.far_end.guid, record.far_end.port, record.is_cut_off,
                  record.was_planned);
    MessageWriter history(entry, 7);
    record.history.encode(history);
  }
}

void FabricJudge::decode(const Message& in) {
  in.for_each(1, [&](const Message& entry) {
    records_[{entry.number(1), entry.number<PortNumber>(2)}] = {
        {entry.number(3), entry.number<PortNumber>(4)},
        LinkHistory::decode(entry.message(7)),
        entry.number<bool>(5),
        entry.number<bool>(6)};
  });
}

}  // namespace ibfabric
