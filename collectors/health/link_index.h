#pragma once

#include <string>
#include <vector>

#include "collectors/fabric_snapshot.h"

namespace ibfabric {

// The links of one topology, and the machines that they join. It holds for every snapshot of it.
struct LinkIndex {
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};

  struct Link {
    std::uint32_t near_row = kNone;  // Of the end that stands for it.
    std::uint32_t far_row = kNone;
  };
  // What restarts as one: a host with all of its adapters, or any other node by itself.
  struct Machine {
    const Node* node = nullptr;  // Its first.
    std::vector<std::uint32_t> links;
  };

  LinkIndex() = default;
  explicit LinkIndex(const FabricSnapshot& snapshot);

  std::shared_ptr<const Topology> topology;
  std::vector<Link> links;                 // In order of their near ends.
  std::vector<std::uint32_t> link_of_row;  // kNone for a port whose cable has moved to another.
  std::vector<Machine> machines;
};

}  // namespace ibfabric
