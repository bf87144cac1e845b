#include "collectors/links/plan_matching.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "collectors/links/node_roles.h"
#include "fabric/nvidia/ports.h"

namespace ibfabric {
namespace {

// FNV-1a, under the prefix 0x02 of the locally administered GUIDs that no vendor gives out.
Guid stand_in_guid(std::string_view name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char c : name) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return Guid{0x02} << 56 | (hash & (~Guid{0} >> 8));
}

// For a switch that is not there to say which layout it has.
PortNumber usual_port_at(std::string_view panel) {
  constexpr std::uint16_t kPanelledDevice = 0xD2F2;
  for (const PortNumber count : {65, 129}) {
    for (PortNumber port = 1; port < count; ++port) {
      if (nvidia::panel_label(kPanelledDevice, count, port) == panel) return port;
    }
  }
  return 0;
}

class PlanMatcher {
 public:
  explicit PlanMatcher(const Topology& topology) : topology_(topology) {
    for (const auto& [guid, node] : topology.nodes) {
      const std::set<std::string> names = {
          lower_case(trim(node.name)), lower_case(trim(node.description)), lower_case(node.host),
          lower_case(managed_switch_name(node)), format_guid(guid)};
      for (const std::string& name : names) named_[name].push_back(&node);
    }
    // A replaced node is remembered for a while, under the name of its successor.
    const auto is_gone = [](const Node* node) {
      return std::ranges::count(node->ports, 0, &Port::down_since) == 0;
    };
    for (auto& [name, nodes] : named_) {
      const auto is_namesake = [first = nodes.front()](const Node* node) {
        return node->name == first->name;
      };
      if (std::ranges::all_of(nodes, is_namesake) && !std::ranges::all_of(nodes, is_gone))
        std::erase_if(nodes, is_gone);
    }
  }

  ExpectedTopology match(std::span<const PlannedCable> cables) {
    for (const PlannedCable& cable : cables) {
      row_ = cable.row;
      const std::array ends = {find_port(cable.ends[0]), find_port(cable.ends[1])};
      if (!ends[0].known() || !ends[1].known() || !are_free(ends)) {
        plan_.unsure.insert(ends.begin(), ends.end());
        continue;
      }
      for (const std::size_t side : {0, 1}) add_end(cable, side, ends[side], ends[1 - side]);
    }
    return std::move(plan_);
  }

 private:
  PortKey refuse(std::string_view problem) {
    plan_.problems.push_back(fmt::format("row {}: {}", row_, problem));
    return {};
  }

  PortKey refuse_name(const std::string& name, std::span<const Node* const> nodes) {
    std::vector<std::string> examples;
    for (const Node* node : nodes.first(2))
      examples.push_back(fmt::format("{} ({})", excerpt(node->name), format_guid(node->guid)));
    return refuse(fmt::format("{} fits {} nodes, such as {}; write a full name or a GUID",
                              excerpt(name), nodes.size(), fmt::join(examples, " and ")));
  }

  // Unknown if there is a problem.
  PortKey find_port(const PlannedEnd& end) {
    const std::string name = lower_case(end.name);
    const auto found = named_.find(name);
    if (found != named_.end() && found->second.size() > 1)
      return refuse_name(end.name, found->second);
    const Node* node = found != named_.end() ? found->second.front() : nullptr;
    PortKey key{node != nullptr ? node->guid : stand_in_guid(name), end.port};
    if (!end.panel.empty()) {
      key.port = node != nullptr ? port_at(*node, end.panel) : usual_port_at(end.panel);
      if (key.port == 0) {
        return refuse(fmt::format("{} has no panel label {}; write the port's number",
                                  excerpt(end.name), end.panel));
      }
    }
    if (key.port == 0 && node != nullptr && node->is_switch())
      return refuse(fmt::format("{} is a switch; say which port", excerpt(end.name)));
    key.port = std::max<PortNumber>(key.port, 1);
    if (node != nullptr && node->port_count != 0 && key.port > node->port_count)
      return refuse(fmt::format("{} has no port {}", excerpt(end.name), key.port));
    return key;
  }

  static PortNumber port_at(const Node& node, std::string_view panel) {
    for (PortNumber port = node.port_count; port != 0; --port) {
      if (nvidia::panel_of(node, port) == panel) return port;
    }
    return 0;
  }

  // A cable may be listed from both of its ends.
  bool are_free(const std::array<PortKey, 2>& ends) {
    if (ends[0] == ends[1]) {
      refuse("joins a port to itself");
      return false;
    }
    for (const std::size_t side : {0, 1}) {
      const auto known = plan_.links.find(ends[side]);
      if (known == plan_.links.end() || known->second.peer == ends[1 - side]) continue;
      refuse(fmt::format("row {} has another cable in the same port; make the two agree",
                         rows_.at(ends[side])));
      return false;
    }
    return true;
  }

  void add_end(const PlannedCable& cable, std::size_t side, PortKey end, PortKey peer) {
    ExpectedLink& link = plan_.links.try_emplace(end, ExpectedLink{peer}).first->second;
    link.width = std::max(link.width, cable.width);
    link.speed = std::max(link.speed, cable.speed);
    rows_.try_emplace(end, row_);
    const Node* node = topology_.find(end.guid);
    const Node* far_node = topology_.find(peer.guid);
    const ExpectedNode named{node != nullptr ? node->type : NodeType::kUnknown,
                             cable.ends[side].name, Coverage::kNone};
    ExpectedNode& expected = plan_.nodes.try_emplace(end.guid, named).first->second;
    if (far_node != nullptr && is_host_adapter(*far_node)) expected.coverage = Coverage::kHosts;
  }

  const Topology& topology_;
  std::unordered_map<std::string, std::vector<const Node*>> named_;
  std::map<PortKey, std::size_t> rows_;
  std::size_t row_ = 0;
  ExpectedTopology plan_;
};

}  // namespace

ExpectedTopology match_plan(std::span<const PlannedCable> cables, const Topology& topology) {
  return PlanMatcher(topology).match(cables);
}

}  // namespace ibfabric
