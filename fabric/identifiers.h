#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ibfabric {

using Guid = std::uint64_t;
using Lid = std::uint16_t;
using PortNumber = std::uint8_t;

inline constexpr Lid kPermissiveLid = 0xFFFF;

constexpr bool is_unicast(Lid lid) { return lid != 0 && lid < 0xC000; }

// A port's identity. All ports of a switch share one port GUID, so this holds the node's.
struct PortKey {
  Guid guid = 0;
  PortNumber port = 0;

  bool known() const { return guid != 0; }
  friend auto operator<=>(const PortKey&, const PortKey&) = default;
};

// "0x" and 16 lower-case hex digits.
std::string format_guid(Guid guid);

// Hex digits of either case, with or without "0x".
std::optional<Guid> parse_guid(std::string_view text);

}  // namespace ibfabric

template <>
struct std::hash<ibfabric::PortKey> {
  std::size_t operator()(ibfabric::PortKey key) const noexcept { return key.guid * 257 + key.port; }
};
