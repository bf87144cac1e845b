#include "exporter/commands/check_notes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collectors/links/node_roles.h"
#include "exporter/api/fault_list.h"
#include "exporter/api/sample_labels.h"

namespace ibfabric {
namespace {

// The most common value, and the highest of those that tie.
template <class T>
T commonest(const std::map<T, int>& tally) {
  return std::ranges::max_element(
             tally, {}, [](const auto& entry) { return std::pair(entry.second, entry.first); })
      ->first;
}

class NoteMaker {
 public:
  NoteMaker(const Observations& seen, const CheckScope& scope)
      : seen_(seen),
        snapshot_(*seen.sweep.snapshot),
        topology_(*snapshot_.topology),
        scope_(scope) {}

  std::vector<CheckNote> make() {
    note_failed_parts("infiniband_node_fan_ok", "fan");
    note_failed_parts("infiniband_node_power_supply_ok", "supply");
    note_unread_nodes();
    note_errors("rose", seen_.rises);
    note_slower_links();
    note_uplinks();
    note_disabled_ports();
    note_firmware();
    note_errors("counters", registers_of_sound_links());
    return std::move(notes_);
  }

 private:
  template <class... Arguments>
  void add(std::string_view kind, fmt::format_string<Arguments...> form, Arguments&&... arguments) {
    notes_.push_back(
        {kind, without_controls(fmt::format(form, std::forward<Arguments>(arguments)...))});
  }

  std::string link_text(const PortLabels& link) const {
    const auto [end, far_end] = ends_of(link, topology_);
    return link.peer.known() ? fmt::format("{} to {}", end.text(), far_end.text()) : end.text();
  }

  bool is_faulty(PortKey port) const {
    const LinkVerdict* link = snapshot_.verdicts->find(snapshot_, port);
    return link != nullptr && !link->history.faults().empty();
  }

  std::vector<FoundSample> samples_in_scope(std::string_view family) const {
    std::vector<FoundSample> found = find_samples(seen_.sweep.reports, family);
    std::erase_if(found, [&](const FoundSample& sample) {
      const Node* node = topology_.find(sample.node);
      return node == nullptr || !scope_.has(*node);
    });
    return found;
  }

  void note_failed_parts(std::string_view family, const std::string& part) {
    for (const auto& [guid, labels, value] : samples_in_scope(family)) {
      if (value == 0)
        add("hardware", "{}: {} {} has failed", topology_.find(guid)->name, part, labels.at(part));
    }
  }

  void note_unread_nodes() {
    const Node* last = nullptr;
    for (const PortRow& row : snapshot_.ports) {
      if (row.unread && scope_.has(row.labels()) && std::exchange(last, row.node) != row.node)
        add("unread", "{}: its counters cannot be read", row.node->name);
    }
  }

  ErrorsByPort registers_of_sound_links() const {
    ErrorsByPort held;
    for (const RegisterNote& note : snapshot_.notes) {
      const PortKey port = snapshot_.ports[note.row].key();
      if (note.found != 0 && !is_faulty(port) && !seen_.rises.contains(port))
        held[port][note.counter] = note.found;
    }
    return held;
  }

  // The ports with the most come first.
  void note_errors(std::string_view kind, const ErrorsByPort& errors) {
    std::multimap<double, std::string, std::greater<>> lines;
    for (const auto& [port, counts] : errors) {
      const PortRow* row = snapshot_.find(port);
      if (row == nullptr || !scope_.has(row->labels())) continue;
      double sum = 0;
      std::vector<std::string> parts;
      for (const auto& [counter, count] : counts) {
        sum += static_cast<double>(count);
        parts.push_back(
            fmt::format("{} {}{}", register_name(counter), kind == "rose" ? "+" : "", count));
      }
      lines.emplace(sum, fmt::format("{}: {}", link_text(row->labels()), fmt::join(parts, ", ")));
    }
    for (const auto& [sum, line] : lines) add(kind, "{}", line);
  }

  // A switch's active ports that lead to other switches, or else to hosts.
  std::vector<const Port*> ports_leading(const Node& node, bool to_switches) const {
    std::vector<const Port*> ports;
    for (const Port& port : node.ports) {
      const Node* peer = topology_.find(port.peer.guid);
      if (node.is_switch() && port.link.active() && peer != nullptr &&
          (to_switches ? peer->is_switch() : is_host_adapter(*peer)))
        ports.push_back(&port);
    }
    return ports;
  }

  void note_slower_links() {
    std::set<PortKey> noted;
    for (const auto& [guid, node] : topology_.nodes) {
      for (const bool to_switches : {true, false})
        note_slower_among(guid, ports_leading(node, to_switches), noted);
    }
  }

  void note_slower_among(Guid guid, const std::vector<const Port*>& ports,
                         std::set<PortKey>& noted) {
    const auto rate_of = [](const Port* port) {
      return std::tuple(port->link.rate().value_or(0), port->link.width, port->link.speed);
    };
    std::map<decltype(rate_of(nullptr)), int> tally;
    for (const Port* port : ports) ++tally[rate_of(port)];
    if (tally.size() < 2) return;
    const auto [usual, width, speed] = commonest(tally);
    for (const Port* port : ports) {
      const PortLabels link = snapshot_.find({guid, port->number})->labels();
      if (port->link.rate().value_or(usual) >= usual || !scope_.has(link) || is_faulty(link.key) ||
          !noted.insert(std::min(link.key, link.peer)).second)
        continue;
      add("slower", "{}: {}{} beside links of {}{}", link_text(link), name_of(port->link.width),
          name_of(port->link.speed), name_of(width), name_of(speed));
    }
  }

  // A spine can have a host or two, so a leaf has at least one for every four links to switches.
  void note_uplinks() {
    std::multimap<std::size_t, const Node*> leaves;
    std::map<std::size_t, int> tally;
    for (const auto& [guid, node] : topology_.nodes) {
      const std::size_t hosts = ports_leading(node, false).size();
      const std::size_t uplinks = ports_leading(node, true).size();
      if (hosts == 0 || 4 * hosts < uplinks) continue;
      leaves.emplace(uplinks, &node);
      ++tally[uplinks];
    }
    if (leaves.empty()) return;
    const std::size_t usual = commonest(tally);
    for (const auto& [uplinks, leaf] : leaves) {
      if (uplinks >= usual || !scope_.has(*leaf)) continue;
      add("uplinks", "{}: {} uplink{}, and {} of the {} leaves have {}", leaf->name, uplinks,
          uplinks == 1 ? "" : "s", tally[usual], leaves.size(), usual);
    }
  }

  void note_disabled_ports() {
    std::map<Guid, std::vector<int>> by_switch;
    for (const PortKey port : seen_.disabled) by_switch[port.guid].push_back(port.port);
    for (const auto& [guid, ports] : by_switch) {
      add("disabled", "{}: port{} {}", topology_.find(guid)->name, ports.size() == 1 ? "" : "s",
          fmt::join(ports, ", "));
    }
  }

  // Nodes with one PSID take the same image.
  void note_firmware() {
    const std::vector<FoundSample> samples = samples_in_scope("infiniband_node_firmware_info");
    std::map<std::string, std::map<std::string, int>> versions;
    for (const FoundSample& each : samples)
      ++versions[each.labels.at("psid")][each.labels.at("version")];
    for (const auto& [guid, labels, value] : samples) {
      const std::string usual = commonest(versions[labels.at("psid")]);
      if (labels.at("version") == usual) continue;
      add("firmware", "{}: {}, and others of its model run {}", topology_.find(guid)->name,
          labels.at("version"), usual);
    }
  }

  const Observations& seen_;
  const FabricSnapshot& snapshot_;
  const Topology& topology_;
  const CheckScope& scope_;
  std::vector<CheckNote> notes_;
};

}  // namespace

std::vector<CheckNote> make_notes(const Observations& seen, const CheckScope& scope) {
  return NoteMaker(seen, scope).make();
}

}  // namespace ibfabric
