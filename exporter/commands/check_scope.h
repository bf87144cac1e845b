#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectors/fabric_snapshot.h"
#include "collectors/links/cabling.h"

namespace ibfabric {

// The part of the fabric that `check` reports on: what --nodes names, or else what the plan covers.
// It refers into the snapshot.
class CheckScope {
 public:
  // The patterns are a shell's, and match a node's name or its host. Throws InputError if there are
  // some and none matches.
  CheckScope(const FabricSnapshot& snapshot, const std::vector<std::string>& patterns);
  CheckScope(const CheckScope&) = delete;
  CheckScope& operator=(const CheckScope&) = delete;
  ~CheckScope() = default;

  bool has(const PortLabels& link) const;
  // Whether --nodes names it, or else whether the plan covers any of its links.
  bool has(const Node& node) const;

 private:
  LiveLinks live_;
  std::optional<Cabling> cabling_;
  std::set<Guid> named_;
};

}  // namespace ibfabric
