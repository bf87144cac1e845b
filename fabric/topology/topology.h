#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/clock.h"
#include "fabric/identifiers.h"
#include "fabric/message.h"
#include "fabric/topology/link_rate.h"

namespace ibfabric {

// The values are those of NodeInfo and PortInfo.
enum class NodeType : std::uint8_t { kUnknown, kAdapter, kSwitch, kRouter };
inline constexpr std::size_t kNodeTypes = 4;
inline constexpr std::array kKnownNodeTypes = {NodeType::kAdapter, NodeType::kSwitch,
                                               NodeType::kRouter};
enum class PortState : std::uint8_t { kUnknown, kDown, kInit, kArmed, kActive };

// "adapter", "switch", "router"; "down", "init", "armed", "active"; or "unknown".
std::string_view name_of(NodeType type);
std::string_view name_of(PortState state);

// What PortInfo says of a link, at one end.
struct LinkStatus {
  PortState state = PortState::kUnknown;
  // Unknown unless the link is physically up: a down port shows stale values.
  Width width = Width::kUnknown;
  Speed speed = Speed::kUnknown;
  WidthSet enabled_widths = 0;
  SpeedSet enabled_speeds = 0;
  std::uint8_t operational_vls = 0;  // A count of data VLs.

  bool physically_up() const { return state >= PortState::kInit; }
  bool active() const { return state == PortState::kActive; }
  std::optional<std::uint64_t> rate() const { return bytes_per_second(width, speed); }
  friend bool operator==(const LinkStatus&, const LinkStatus&) = default;
};

// PortInfo's capability masks. A switch keeps them, like its LID, on port 0 for all ports.
struct PortCapabilities {
  std::uint32_t mask = 0;
  std::uint16_t mask2 = 0;

  bool is_subnet_manager() const { return (mask & 0x2U) != 0; }
  bool maps_service_levels() const { return (mask & 0x40U) != 0; }
  bool has_port_info_extended() const { return (mask & 0x8000U) != 0 && (mask2 & 0x2U) != 0; }
  friend bool operator==(const PortCapabilities&, const PortCapabilities&) = default;
};

struct Port {
  PortNumber number = 0;
  LinkStatus link;
  // On every port of a switch, these three are port 0's.
  Lid lid = 0;
  Guid port_guid = 0;
  PortCapabilities capabilities;
  // The last one known, also while the link is down. Unknown when the far end never answered.
  PortKey peer;
  UnixMillis down_since = 0;  // 0 while the link is up and a route leads to it.
};

struct Node {
  Guid guid = 0;
  NodeType type = NodeType::kUnknown;
  PortNumber port_count = 0;
  std::uint32_t vendor_id = 0;
  std::uint16_t device_id = 0;
  std::string description;  // Arbitrary bytes, chosen by the node's owner.
  std::string name;         // From the node name map, or else the description.
  // Only ports that are or were cabled, so never port 0, in order of number.
  std::vector<Port> ports;

  bool is_switch() const { return type == NodeType::kSwitch; }
  // The port that holds the LID and the agents for port `number`: on a switch, port 0.
  PortKey end_port(PortNumber number) const { return {guid, is_switch() ? PortNumber{0} : number}; }
  const Port* find(PortNumber number) const;
  Port* find(PortNumber number);
  Port& find_or_add(PortNumber number);
};

using NodeNames = std::map<Guid, std::string>;

// A plain value. Shared between threads only as const.
struct Topology {
  std::map<Guid, Node> nodes;
  PortKey local;  // Port 0 when the exporter runs on a switch.

  const Node* find(Guid guid) const;
  const Port* find(PortKey key) const;
  Port* find(PortKey key);

  // The ports that an end port's agents serve: all of a switch's, or that one port.
  std::span<const Port> served_by(PortKey end_port) const;
  // The same, in a form that can be kept while the topology changes.
  std::vector<PortKey> keys_served_by(PortKey end_port) const;

  void encode(MessageWriter& out) const;
  static Topology decode(const Message& in);
};

}  // namespace ibfabric
