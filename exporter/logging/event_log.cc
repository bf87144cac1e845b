#include "exporter/logging/event_log.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "collectors/counting/counter_table.h"
#include "collectors/links/link_names.h"
#include "exporter/logging/log.h"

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

  LogFields fields = {{"event", name_of(event.kind)}};
  if (event.has_counter()) {
    const CounterRow& row = counter_table()[event.counter];
    fields.push_back({"counter", row.name});
    if (!row.label_name.empty()) fields.push_back({row.label_name, row.label_value});
    fields.push_back({event.kind == EventKind::kErrors ? "increase" : "value", event.increase});
  }
  if (!event.detail.empty()) fields.push_back({"detail", event.detail});
  if (event.port.known()) {
    fields.insert(fields.end(), {{"node_name", logged.node_name},
                                 {"guid", guid},
                                 {"port", std::uint64_t{event.port.port}}});
  }
  if (event.peer.known()) {
    fields.insert(fields.end(), {{"remote_node_name", logged.remote_node_name},
                                 {"remote_guid", remote_guid},
                                 {"remote_port", std::uint64_t{event.peer.port}}});
  }
  if (event.after != 0) fields.push_back({"after", after});
  fields.push_back({"before", before});

  using enum EventKind;
  constexpr std::array kGoodNews = {kLinkUp, kNodeAnswers, kErrorsCleared, kCableReplaced,
                                    kRepaired};
  const bool good_news = event.routine || std::ranges::count(kGoodNews, event.kind) != 0;
  write_log(good_news ? LogLevel::kInfo : LogLevel::kWarn, "fabric event", fields);
}

// More than a few routine events become one, which names their hosts.
std::vector<FabricEvent> summarise_routine(std::span<const FabricEvent> events,
                                           const Topology& topology) {
  constexpr std::ptrdiff_t kMostRoutineEvents = 4;
  constexpr std::size_t kMostNames = 8;
  if (std::ranges::count(events, true, &FabricEvent::routine) <= kMostRoutineEvents)
    return {events.begin(), events.end()};
  std::vector<FabricEvent> kept;
  FabricEvent summary{.kind = EventKind::kRoutine, .routine = true};
  std::set<std::string_view> kinds;
  std::set<std::string_view> names;
  for (const FabricEvent& event : events) {
    if (!event.routine) {
      kept.push_back(event);
      continue;
    }
    ++summary.increase;
    summary.before = std::max(summary.before, event.before);
    kinds.insert(name_of(event.kind));
    const Node* node = topology.find(event.port.guid);
    const std::string_view host = host_of_link(node, topology.find(event.peer.guid));
    if (node != nullptr) names.insert(host.empty() ? node->name : host);
  }
  const std::size_t shown = std::min(names.size(), kMostNames);
  summary.detail = fmt::format(
      "{} events ({}) on {}", summary.increase, fmt::join(kinds, ", "),
      fmt::join(names.begin(), std::next(names.begin(), static_cast<std::ptrdiff_t>(shown)), ", "));
  if (shown < names.size()) summary.detail += fmt::format(" and {} more", names.size() - shown);
  kept.push_back(std::move(summary));
  return kept;
}

}  // namespace

void EventLog::configure(const EventLogOptions& options) {
  const std::scoped_lock lock(mutex_);
  options_ = options;
}

void EventLog::record(std::span<const FabricEvent> all, const Topology& topology, Instant now) {
  const std::vector<FabricEvent> events = summarise_routine(all, topology);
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
    // Routine events go first.
    std::size_t excess = recent_.size() - std::min(kept, recent_.size());
    std::erase_if(recent_, [&](const LoggedEvent& old) {
      const bool goes = excess != 0 && old.event.routine;
      excess -= goes ? 1 : 0;
      return goes;
    });
    recent_.erase(recent_.begin(), recent_.begin() + static_cast<std::ptrdiff_t>(excess));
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
