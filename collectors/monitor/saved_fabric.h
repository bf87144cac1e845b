#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "collectors/clearing/clear_policy.h"
#include "collectors/fabric_collector.h"
#include "collectors/reading/fabric_state.h"

namespace ibfabric {

// The payload of the fabric's state file, as docs/state.md describes it.
struct SavedFabric {
  std::string encode() const;
  // Throws InputError.
  void decode(std::string_view bytes) const;

  const Pipeline& clock;
  FabricState& state;
  ClearPolicy& policy;
  std::span<const std::unique_ptr<FabricCollector>> collectors;
};

}  // namespace ibfabric
