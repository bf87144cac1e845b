#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "collectors/fabric_snapshot.h"

namespace ibfabric::nvidia {

using Emit = std::function<void(Labels, Value)>;

// The readings of ports or of nodes. `Reading::write(family, emit)` gives the samples of the family
// at that position in `metrics`.
template <class Reading>
class ReadingsReport final : public Report {
 public:
  ReadingsReport(std::span<const MetricSpec> metrics,
                 std::shared_ptr<const FabricSnapshot> snapshot)
      : metrics_(metrics), snapshot_(std::move(snapshot)) {}

  // `row` is one of the snapshot's, or null for a node.
  void add(Guid guid, const PortRow* row, std::shared_ptr<const Reading> reading) {
    if (reading) entries_.push_back({guid, row, std::move(reading)});
  }

  void write(MetricSink& sink) const override {
    for (std::size_t family = 0; family < metrics_.size(); ++family) {
      if (!sink.family(metrics_[family])) continue;
      for (const Entry& entry : entries_) {
        entry.reading->write(family, [&](Labels labels, Value value) {
          if (entry.row != nullptr) return sink.port_sample(entry.row->labels(), labels, value);
          sink.node_sample(entry.guid, labels, value);
        });
      }
    }
  }

 private:
  struct Entry {
    Guid guid;
    const PortRow* row;
    std::shared_ptr<const Reading> reading;
  };

  std::span<const MetricSpec> metrics_;
  std::shared_ptr<const FabricSnapshot> snapshot_;
  std::vector<Entry> entries_;
};

inline constexpr std::uint64_t kInfoValue = 1;

// Drops what a map by port holds of ports that the topology has forgotten.
template <class Map>
void keep_present(Map& by_port, const Topology& topology) {
  std::erase_if(by_port,
                [&](const auto& entry) { return topology.served_by(entry.first).empty(); });
}

}  // namespace ibfabric::nvidia
