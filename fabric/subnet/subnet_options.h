#pragma once

#include "fabric/mad/pipeline.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

struct SubnetOptions {
  Duration sweep_interval = std::chrono::seconds(15);
  Duration discovery_interval = std::chrono::minutes(5);
  Duration retention = std::chrono::hours(7 * 24);
  PipelineOptions pipeline;
  NodeNames node_names;
};

}  // namespace ibfabric
