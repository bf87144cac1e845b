#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "fabric/clock.h"
#include "fabric/identifiers.h"

namespace ibfabric {

enum class EventKind : std::uint8_t {
  kErrors,
  kLinkDown,
  kLinkUp,
  kPeerChanged,
  kNodeSilent,
  kNodeAnswers,
  kErrorsFound,    // In a register's first reading.
  kErrorsCleared,  // `increase` is what the register held.
  kRestarted,      // Of a node: its counters started again, or its boot time moved.
  kDownOnPurpose,  // The link's last drop was commanded, or its cable was pulled.
  kDownReason,     // Any other reason for the last drop.
  kCableReplaced,
  kRepaired,
  kMapChanged,
  kFailover,  // To the subnet manager at `port`.
  kRoutine,   // Stands for `increase` routine events, in the log.
};
inline constexpr auto kEventKindNames = std::to_array<std::string_view>(
    {"errors", "link_down", "link_up", "peer_changed", "node_silent", "node_answers",
     "errors_found", "errors_cleared", "restarted", "down_on_purpose", "down_reason",
     "cable_replaced", "repaired", "sl2vl_changed", "failover", "routine"});
constexpr std::string_view name_of(EventKind kind) {
  return kEventKindNames[static_cast<std::size_t>(kind)];
}

// Something that happened on a link, between two observations.
struct FabricEvent {
  EventKind kind = EventKind::kErrors;
  PortKey port;  // Port 0 stands for a whole switch.
  PortKey peer;
  UnixMillis after = 0;
  UnixMillis before = 0;
  std::uint8_t counter = 0;  // For kErrors: its row in the counter table, and by how much it rose.
  std::uint64_t increase = 0;
  std::string detail;
  bool routine = false;  // Part of a reboot, by the verdict.

  bool has_counter() const {
    return kind == EventKind::kErrors || kind == EventKind::kErrorsFound ||
           kind == EventKind::kErrorsCleared;
  }
};

}  // namespace ibfabric
