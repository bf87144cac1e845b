#include "exporter/commands/check_scope.h"

#include <fnmatch.h>

#include <algorithm>

#include "collectors/links/findings_report.h"
#include "collectors/links/node_roles.h"
#include "fabric/input_error.h"

namespace ibfabric {

CheckScope::CheckScope(const FabricSnapshot& snapshot, const std::vector<std::string>& patterns)
    : live_(*snapshot.topology) {
  const ExpectedTopology* plan = snapshot.findings->plan();
  if (patterns.empty()) {
    if (plan != nullptr) cabling_.emplace(live_, *plan);
    return;
  }
  // A hostlist can hold thousands of plain names.
  const std::set<std::string> names(patterns.begin(), patterns.end());
  std::vector<std::string> wildcards = patterns;
  std::erase_if(wildcards, [](auto& text) { return text.find_first_of("*?") == text.npos; });
  const auto matches = [&](const std::string& name) {
    return names.contains(name) || std::ranges::any_of(wildcards, [&](const std::string& pattern) {
             return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
           });
  };
  for (const auto& [guid, node] : snapshot.topology->nodes) {
    if (matches(node.name) || matches(node.host) || matches(std::string(managed_switch_name(node))))
      named_.insert(guid);
  }
  if (plan != nullptr) {
    for (const auto& [guid, node] : plan->nodes) {
      std::string_view name = node.description;
      if (matches(node.description) || matches(std::string(take_word(name)))) named_.insert(guid);
    }
  }
  if (named_.empty())
    throw InputError("--nodes fits no node or host; write names like 'leaf0[1-4],gpu1*'");
}

bool CheckScope::has(const PortLabels& link) const {
  if (!named_.empty()) return named_.contains(link.key.guid) || named_.contains(link.peer.guid);
  return !cabling_ || cabling_->covers(link.key, link.peer) ||
         cabling_->covers(link.peer, link.key);
}

bool CheckScope::has(const Node& node) const {
  if (!named_.empty()) return named_.contains(node.guid);
  return std::ranges::any_of(node.ports, [&](const Port& port) {
    return has(PortLabels{{node.guid, port.number}, port.peer});
  });
}

}  // namespace ibfabric
