#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectors/collector.h"

namespace ibfabric {

// One series that a reply holds.
struct Field {
  const MetricSpec* metric;
  std::optional<Value> (*value)(const Mad& reply);  // Nothing where the device has no reading.
  // The values of the metric's labels, without `guid`.
  std::vector<std::string> (*labels)(const Mad& reply) = nullptr;
};

struct AttributeRow {
  enum class Scope : std::uint8_t { kNode, kPort };
  enum class Refresh : std::uint8_t { kEachRound, kWhenLinkChanges };

  Attribute attribute;
  Scope scope;
  Refresh refresh;
  std::span<const Field> fields;
};

// A collector that is only a list of attributes. It exports the fields of their latest replies, for
// as long as the node or port is up.
std::unique_ptr<Collector> make_table_collector(std::span<const AttributeRow> rows);

}  // namespace ibfabric
