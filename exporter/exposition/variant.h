#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "collectors/registry.h"
#include "fabric/identifiers.h"

namespace ibfabric {

enum class Format : std::uint8_t { kText, kOpenMetrics };

constexpr std::string_view content_type(Format format) {
  return format == Format::kText ? "text/plain; version=0.0.4; charset=utf-8"
                                 : "application/openmetrics-text; version=1.0.0; charset=utf-8";
}

// What follows the last family.
constexpr std::string_view trailer(Format format) {
  return format == Format::kText ? "" : "# EOF\n";
}

inline constexpr unsigned kMaxShards = 256;

struct Shard {
  unsigned index = 0;
  unsigned count = 1;

  // Changing this hash would move series between users' Prometheus servers.
  constexpr bool holds(PortKey key) const {
    std::uint64_t hash = key.guid + key.port * 0x9E3779B97F4A7C15;  // SplitMix64.
    hash = (hash ^ (hash >> 30)) * 0xBF58476D1CE4E5B9;
    hash = (hash ^ (hash >> 27)) * 0x94D049BB133111EB;
    return (hash >> 32) * count >> 32 == index;
  }
  constexpr bool holds_link(PortKey end, PortKey peer) const {
    return count == 1 || holds(peer.guid != 0 && peer < end ? peer : end);
  }
  friend auto operator<=>(const Shard&, const Shard&) = default;
};

// What one scrape asks for.
struct Variant {
  Format format = Format::kText;
  bool compact = false;
  CollectorSet excluded;
  Shard shard;

  friend auto operator<=>(const Variant&, const Variant&) = default;
};

// What the settings decide for every scrape.
struct ExpositionOptions {
  bool timestamps = true;
  bool node_names = false;  // Put node_name and remote_node_name on every port series.
};

}  // namespace ibfabric
