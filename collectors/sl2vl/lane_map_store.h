#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "fabric/message.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// One SL2VL table as it is on the wire: four bits for each SL, with SL 0 highest.
using LaneMap = std::uint64_t;
inline constexpr unsigned kServiceLevels = 16;
inline constexpr unsigned kDroppingLane = 15;

constexpr unsigned lane_of(LaneMap map, unsigned service_level) {
  return (map >> (4 * (kServiceLevels - 1 - service_level))) & 0xFU;
}

// A switch has a table for each input, port 0 included. Other nodes have one, for input 0.
inline std::size_t tables_per_output(const Node& node) {
  return node.is_switch() ? node.port_count + 1U : 1U;
}

// Two views of the tables of one output port. Inputs are in rising order.
using MapsByInput = std::map<PortNumber, LaneMap>;
using InputsByMap = std::map<LaneMap, std::vector<PortNumber>>;

struct OutputMaps {
  PortKey port;
  std::shared_ptr<const InputsByMap> maps;  // Shared by all ports that have the same.
  std::uint64_t changes = 0;

  std::size_t tables() const;
};

// Every table that has been read. Millions of them are a handful of distinct values.
class LaneMapStore {
 public:
  const OutputMaps* find(PortKey port) const;
  // Whether any of `read` is known to have been otherwise.
  bool contradicts(PortKey port, const MapsByInput& read) const;
  // A contradiction is one change, and voids the port's other tables, so that it is not counted
  // again when those are read.
  void record(PortKey port, MapsByInput read);
  void keep_only(const Topology& topology);

  // In order of port, and the same list for as long as nothing changes.
  std::shared_ptr<const std::vector<OutputMaps>> publish();

  void save(MessageWriter& out) const;
  void restore(const Message& in);

 private:
  std::shared_ptr<const InputsByMap> intern(const MapsByInput& tables);

  std::map<PortKey, OutputMaps> ports_;
  std::map<InputsByMap, std::weak_ptr<const InputsByMap>> interned_;
  std::shared_ptr<const std::vector<OutputMaps>> published_;  // Null when out of date.
};

}  // namespace ibfabric
