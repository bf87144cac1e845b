#pragma once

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
};
inline constexpr std::array<std::string_view, 6> kEventKindNames = {
    "errors", "link_down", "link_up", "peer_changed", "node_silent", "node_answers"};

// Something that happened on a link, between two observations.
struct FabricEvent {
  EventKind kind = EventKind::kErrors;
  PortKey port;  // Port 0 stands for a whole switch.
  PortKey peer;
  UnixMillis after = 0;
  UnixMillis before = 0;
  std::uint8_t counter = 0;  // For kErrors: its row in the counter table, and by how much it rose.
  std::uint64_t increase = 0;
};

}  // namespace ibfabric
