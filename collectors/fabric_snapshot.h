#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "collectors/counting/counter_table.h"
#include "collectors/metric.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric {

class FindingsReport;
struct Verdicts;

enum class Clearer : std::uint8_t { kExporter, kOther };
inline constexpr std::array<std::string_view, 2> kClearerNames = {"exporter", "other"};

// PerfMgr clears the registers of PortCounters except QP1Dropped, and none of the rest. What
// happens in one scope says nothing about the other.
enum class ClearScope : std::uint8_t { kPortCounters, kOthers };
inline constexpr std::array<std::string_view, 2> kClearScopeNames = {"port_counters", "others"};

enum class ClearRole : std::uint8_t { kUndecided, kExporter, kOther, kNever };
inline constexpr std::array<std::string_view, 4> kClearRoleNames = {"undecided", "exporter",
                                                                    "other", "never"};

enum class Discard : std::uint8_t { kImplausible, kUnconfirmed, kWrongNode, kUnverified };
inline constexpr std::array<std::string_view, 4> kDiscardNames = {"implausible", "unconfirmed",
                                                                  "wrong_node", "unverified"};

// The poller's own health. Counts run from the start of the process.
struct MonitorStats : SubnetStats {
  bool fabric_up = false;
  std::string problem;  // Why the fabric is not up, and what to do.
  bool paused = false;
  std::uint64_t sweeps = 0;
  std::uint64_t skipped_sweeps = 0;
  Duration last_sweep_duration{};
  UnixMillis last_sweep_time = 0;
  std::uint64_t ports_read = 0;  // In the last sweep, like the next two.
  std::uint64_t ports_failed = 0;
  std::uint64_t ports_late = 0;  // Still waiting for their turn or their reply.
  std::uint64_t extra_reads = 0;
  std::array<std::uint64_t, kClearerNames.size()> clears{};
  std::array<std::uint64_t, kDiscardNames.size()> discarded_readings{};
  std::array<std::array<ClearRole, kNodeTypes>, kClearScopeNames.size()> clear_roles{};
  std::vector<CollectorStatus> collectors;

  // Over all types of node: the exporter if it clears on any, or else another if one does.
  ClearRole clear_role(ClearScope scope) const;
};

struct PortRow {
  PortKey key() const { return {node->guid, port->number}; }
  PortLabels labels() const {
    return {key(), port->peer, node->name,
            peer_node != nullptr ? peer_node->name : std::string_view()};
  }
  // They lie all over the topology, and waiting for them would be a quarter of a scrape.
  // Unless it is inlined, GCC drops the call as having no effect.
  [[gnu::always_inline]] void prefetch_labels() const {
    __builtin_prefetch(&node->guid);
    __builtin_prefetch(&node->name);
    __builtin_prefetch(&port->number);
    __builtin_prefetch(&port->peer);
    if (peer_node != nullptr) __builtin_prefetch(&peer_node->name);
  }

  // These all refer into the snapshot.
  const Node* node = nullptr;
  const Port* port = nullptr;
  const Node* peer_node = nullptr;  // Each of these two is null if it is not known.
  const PortRow* peer = nullptr;
  const CounterSet* counters = nullptr;  // Those that have a series.
  // When the port last answered, and when its traffic, wait and per-lane totals were read.
  UnixMillis last_read = 0;
  UnixMillis traffic_read = 0;
  UnixMillis wait_read = 0;
  UnixMillis lanes_read = 0;
  UnixMillis counting_since = 0;
  bool answering = false;  // Its node answered the last time that it was due to.
  bool unread = false;     // It answers, but its counters cannot be read.
};

// Whether this end stands for its link: the switch's end, or else the lower one. A port whose
// former peer is now cabled to another belongs to no link.
bool is_primary_end(const PortRow& row);

// Whether the link is up, and its far end does not answer.
bool is_peer_silent(const PortRow& row);

struct RegisterNote {
  std::uint32_t row = 0;
  CounterId counter = 0;
  bool is_full = false;
  bool saturated = false;   // Full now, or when it was recently cleared.
  std::uint64_t found = 0;  // At its first reading.
  std::array<std::uint64_t, kClearerNames.size()> clears{};
};

// The fabric after one sweep. Immutable once handed out. A copy refers into the original.
struct FabricSnapshot {
  UnixMillis time = 0;
  MonitorStats stats;
  std::shared_ptr<const Topology> topology;
  std::shared_ptr<const FindingsReport> findings;
  std::shared_ptr<const Verdicts> verdicts;
  CounterSet counters;                          // Those that any port has.
  std::unordered_set<CounterSet> counter_sets;  // The few that the rows refer to.
  std::vector<PortRow> ports;  // One for each port of the topology, in order of key.
  std::vector<std::pair<Guid, std::size_t>> first_rows;  // Of each node, for find().
  // By counter, then by row, in the hardware's units. A column of zeros is empty.
  std::vector<std::vector<std::uint64_t>> columns;
  std::vector<RegisterNote> notes;  // In order of row. Only registers with something to tell.

  const PortRow* find(PortKey key) const;
  // In the hardware's units: multiply by the counter's scale. Nothing if the port lacks it.
  std::optional<std::uint64_t> total(const PortRow& row, CounterId counter) const;
  // Whether any of its ports is answering.
  bool is_reachable(const Node& node) const;
};

}  // namespace ibfabric
