#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "fabric/subnet/fabric_event.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

struct EventLogOptions {
  int lines_per_minute = 120;
  int kept = 1000;
};

struct LoggedEvent {
  std::uint64_t sequence = 0;  // Counts every event since the process started, from 1.
  FabricEvent event;
  // As they were named at the time. Arbitrary bytes, and empty when unknown.
  std::string node_name;
  std::string remote_node_name;
};

// Logs errors and link changes at a bounded rate, and remembers the latest, logged or not.
// Any thread may call it.
class EventLog {
 public:
  void configure(const EventLogOptions& options);
  void record(std::span<const FabricEvent> events, const Topology& topology, Instant now);

  // Oldest first.
  std::vector<LoggedEvent> recent() const;
  // How many events got no log line.
  std::uint64_t suppressed() const;

 private:
  mutable std::mutex mutex_;
  EventLogOptions options_;
  std::deque<LoggedEvent> recent_;
  std::uint64_t recorded_ = 0;
  std::uint64_t suppressed_ = 0;
  double lines_owed_ = 0;  // A leaky bucket, which holds a minute's worth.
  Instant drained_at_{};
};

}  // namespace ibfabric
