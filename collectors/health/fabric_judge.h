#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "collectors/health/verdicts.h"
#include "collectors/monitor_options.h"

namespace ibfabric {

struct CablingMismatch;

// Gives each link's history what happened to it and to the machines at its ends, once a sweep.
class FabricJudge {
 public:
  explicit FabricJudge(const MonitorOptions& options) : options_(options) {}

  // Marks the events that are routine.
  std::shared_ptr<const Verdicts> judge(const FabricSnapshot& snapshot,
                                        std::span<FabricEvent> events, Evidence evidence);

  // A link that is broken stays, however long it has been down. `peer` is its other end.
  bool keeps(PortKey port, PortKey peer) const;
  // The links that are down and that the expected topology no longer has, since the last call.
  std::vector<PortKey> take_unplanned() { return std::exchange(unplanned_, {}); }

  // The message Health of docs/state.proto.
  void encode(MessageWriter& out) const;
  void decode(const Message& in);

 private:
  struct Record {
    PortKey far_end;
    LinkHistory history;
    bool is_cut_off = false;
    bool was_planned = false;
    // For one sweep:
    std::vector<Condition> conditions;
    const CablingMismatch* missing = nullptr;
    bool has_restarted_end = false;
  };
  struct WaitReading {
    std::uint64_t ticks = 0;
    UnixMillis time = 0;
  };

  void follow_topology(const FabricSnapshot& snapshot);
  const LinkIndex::Link* link_at(const FabricSnapshot& snapshot, PortKey port) const;
  Record& record_of(const FabricSnapshot& snapshot, const LinkIndex::Link& link);
  Record* find_record(const FabricSnapshot& snapshot, const LinkIndex::Link& link);
  void note_events(const FabricSnapshot& snapshot, std::span<const FabricEvent> events,
                   const Standards& standards);
  void note_conditions(const FabricSnapshot& snapshot, std::vector<Condition> conditions);
  void note_waiting(const FabricSnapshot& snapshot, const Standards& standards);
  void note_outages(const FabricSnapshot& snapshot, const Standards& standards, Verdicts& verdicts);
  void note_restarts(const FabricSnapshot& snapshot, const LinkIndex::Machine& machine,
                     const Standards& standards);
  static bool has_left_plan(const FabricSnapshot& snapshot, PortKey end, Record& record);
  void judge_links(const FabricSnapshot& snapshot, const Standards& standards, Verdicts& verdicts);
  void judge_hosts(const FabricSnapshot& snapshot, Verdicts& verdicts) const;

  const MonitorOptions& options_;
  LinkIndex index_;
  std::map<PortKey, Record> records_;  // By near end. Only links that have a history.
  std::vector<WaitReading> waits_;     // By row.
  std::vector<PortKey> unplanned_;
};

}  // namespace ibfabric
