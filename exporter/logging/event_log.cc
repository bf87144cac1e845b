#include "exporter/logging/event_log.h"

#include <algorithm>

#include "collectors/counting/counter_table.h"
#include "exporter/log.h"

namespace ibfabric {
namespace {

std::string name_in(const Topology& topology, PortKey key) {
  const Node* node = topology.find(key.guid);
  return node != nullptr ? node->name : std::string();
}

void log_event(const LoggedEvent& logged) {
  const FabricEvent& event = logged.event;
  const std::string guid = format_guid(event.port.guid);
  const std::string remote_guid = format_guid(event.peer.guid);
  const std::string after = format_time(event.after);
  const std::string before = format_time(event.before);

  LogFields fields = {{"event", kEventKindNames[static_cast<std::size_t>(event.kind)]}};
  if (event.kind == EventKind::kErrors) {
    const CounterRow& row = counter_table()[event.counter];
    fields.push_back({"counter", row.name});
    if (!row.label_name.empty()) fields.push_back({row.label_name, row.label_value});
    fields.push_back({"increase", event.increase});
  }
  fields.insert(
      fields.end(),
      {{"node_name", logged.node_name}, {"guid", guid}, {"port", std::uint64_t{event.port.port}}});
  if (event.peer.known()) {
    fields.insert(fields.end(), {{"remote_node_name", logged.remote_node_name},
                                 {"remote_guid", remote_guid},
                                 {"remote_port", std::uint64_t{event.peer.port}}});
  }
  if (event.after != 0) fields.push_back({"after", after});
  fields.push_back({"before", before});

  const bool good_news = event.kind == EventKind::kLinkUp || event.kind == EventKind::kNodeAnswers;
  write_log(good_news ? LogLevel::kInfo : LogLevel::kWarn, "fabric event", fields);
}

}  // namespace

void EventLog::configure(const EventLogOptions& options) {
  const std::scoped_lock lock(mutex_);
  options_ = options;
}

void EventLog::record(std::span<const FabricEvent> events, const Topology& topology, Instant now) {
  // Link changes come first, so that a storm of errors cannot crowd them out of the log or the
  // ring.
  std::vector<const FabricEvent*> by_rank;
  by_rank.reserve(events.size());
  for (const FabricEvent& event : events) by_rank.push_back(&event);
  std::ranges::stable_partition(by_rank, [](auto* e) { return e->kind != EventKind::kErrors; });
  const auto named = [&](const FabricEvent* event) {
    return LoggedEvent{0, *event, name_in(topology, event->port), name_in(topology, event->peer)};
  };

  std::size_t lines = 0;
  {
    const std::scoped_lock lock(mutex_);
    const double limit = options_.lines_per_minute;
    lines_owed_ = std::clamp(lines_owed_ - to_seconds(now - drained_at_) * limit / 60, 0.0, limit);
    drained_at_ = now;
    lines = std::min(events.size(), static_cast<std::size_t>(limit - lines_owed_));
    lines_owed_ += static_cast<double>(lines);
    suppressed_ += events.size() - lines;

    const auto kept = static_cast<std::size_t>(options_.kept);
    auto newest = by_rank;
    newest.resize(std::min(kept, newest.size()));
    std::ranges::sort(newest);
    for (const FabricEvent* event : newest) {
      recent_.push_back(named(event));
      recent_.back().sequence = recorded_ + static_cast<std::uint64_t>(event - events.data()) + 1;
    }
    recorded_ += events.size();
    while (recent_.size() > kept) recent_.pop_front();
  }

  const std::size_t left_out = events.size() - lines;
  by_rank.resize(lines);
  std::ranges::sort(by_rank);
  for (const FabricEvent* event : by_rank) log_event(named(event));
  if (lines != 0 && left_out != 0) {
    write_log(LogLevel::kWarn, "more fabric events than events.max-per-minute allows in the log",
              {{"suppressed", std::uint64_t{left_out}}});
  }
}

std::vector<LoggedEvent> EventLog::recent() const {
  const std::scoped_lock lock(mutex_);
  return {recent_.begin(), recent_.end()};
}

std::uint64_t EventLog::suppressed() const {
  const std::scoped_lock lock(mutex_);
  return suppressed_;
}

}  // namespace ibfabric
