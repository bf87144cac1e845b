#include "collectors/nvidia/complaints.h"

#include "collectors/nvidia/readings_report.h"
#include "collectors/visiting_collector.h"

namespace ibfabric::nvidia {
namespace {

constexpr UnixMillis kTrainingMillis = 30'000;

}  // namespace

bool Complaints::is_active(PortKey port) const {
  const Port* known = topology_ ? topology_->find(port) : nullptr;
  return known != nullptr && known->link.active() && known->down_since == 0;
}

void Complaints::raise(PortKey port, std::string detail, UnixMillis from, UnixMillis to,
                       Duration hold) {
  const auto change = changed_.find(port);
  if (change != changed_.end() && from < change->second + kTrainingMillis) return;
  Complaint& complaint = complaints_.try_emplace(port, Complaint{.raised = to}).first->second;
  complaint.detail = std::move(detail);
  complaint.lapses = to + to_millis(hold);
}

void Complaints::note_sweep(const FabricSnapshot& snapshot, std::span<const FabricEvent> events) {
  topology_ = snapshot.topology;
  for (const FabricEvent& event : events) {
    const bool is_repair =
        event.kind == EventKind::kCableReplaced || event.kind == EventKind::kRepaired;
    if (!is_repair && !is_link_change(event)) continue;
    for (const PortKey end : {event.port, event.peer}) {
      changed_[end] = snapshot.time;
      if (has(end) && (is_repair || !complaints_[end].confirmed)) withdraw(end);
    }
  }
  keep_present(changed_, *topology_);
  std::erase_if(complaints_, [&](const auto& entry) {
    const auto& [port, complaint] = entry;
    return complaint.lapses < snapshot.time || (!complaint.confirmed && !is_active(port));
  });
  // Only a sweep that began after a reading can show that the link had dropped before it.
  for (auto& [port, complaint] : complaints_)
    complaint.confirmed |= complaint.raised <= last_sweep_;
  last_sweep_ = snapshot.time;
}

void Complaints::add_to(Evidence& evidence, bool reads_once) const {
  for (const auto& [port, complaint] : complaints_) {
    // Before the first sweep, the saved complaints stand.
    if ((complaint.confirmed || reads_once) && (!topology_ || is_active(port))) {
      evidence.conditions.push_back({port, fault_, complaint.detail});
    }
  }
}

void Complaints::save(MessageWriter& out, Tag tag) const {
  for (const auto& [port, complaint] : complaints_) {
    if (!complaint.confirmed) continue;
    MessageWriter entry(out, tag);
    entry.numbers(port.guid, port.port, complaint.lapses);
    entry.text(4, complaint.detail);
  }
}

void Complaints::restore(const Message& in, Tag tag) {
  in.for_each(tag, [&](const Message& entry) {
    complaints_[{entry.number(1), entry.number<PortNumber>(2)}] = {
        std::string(entry.text(4)), 0, entry.number(3, kLatestUnixMillis), true};
  });
}

}  // namespace ibfabric::nvidia
