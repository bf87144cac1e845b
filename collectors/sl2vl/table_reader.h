#pragma once

#include <vector>

#include "collectors/sl2vl/lane_map_store.h"
#include "fabric/mad/pipeline.h"

namespace ibfabric {

struct OutputRequest {
  PortKey port;
  bool is_switch = false;
  Route route;
  std::vector<PortNumber> inputs;

  // For every input of that port.
  static OutputRequest of(const Node& node, PortNumber output, Route route);
};

struct OutputReading {
  MapsByInput tables;
  // Unless kOk, why the rest of the node is not worth asking for. A table that the node merely
  // refuses is only left out.
  Outcome outcome = Outcome::kOk;
};

// Reads SL2VL tables one SMP at a time and evenly spaced, repeats included: VL15 has no flow
// control, and the subnet manager needs it. Directed routes, unlike LIDs, work on any subnet.
class TableReader {
 public:
  void set_budget(int smps_per_second) { smps_per_second_ = smps_per_second; }

  Task<OutputReading> read(Pipeline& pipeline, OutputRequest request);
  // Waits until the budget allows that many more SMPs.
  Task<> take_turn(Pipeline& pipeline, int smps);

 private:
  Task<Reply> ask(Pipeline& pipeline, Mad request);

  int smps_per_second_ = 1;
  Pacer pacer_;
};

}  // namespace ibfabric
