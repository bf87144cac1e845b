#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "collectors/monitor/fabric_monitor.h"
#include "exporter/commands/check_scope.h"

namespace ibfabric {

// Something odd that is no fault.
struct CheckNote {
  std::string_view kind;
  std::string text;
};

using ErrorsByPort = std::map<PortKey, std::map<CounterId, std::uint64_t>>;

struct Observations {
  SweepResult sweep;  // The last.
  ErrorsByPort rises;
  std::set<PortKey> disabled;
};

// Those of one kind are adjacent.
std::vector<CheckNote> make_notes(const Observations& seen, const CheckScope& scope);

}  // namespace ibfabric
