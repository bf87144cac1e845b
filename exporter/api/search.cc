#include "exporter/api/search.h"

#include <algorithm>

#include "collectors/health/verdicts.h"
#include "collectors/text/hostlist.h"
#include "collectors/text/text_file.h"
#include "exporter/http/message.h"
#include "fabric/input_error.h"
#include "fabric/nvidia/ports.h"

namespace ibfabric {
namespace {

// A few digits are part of most GUIDs and serial numbers.
constexpr std::size_t kShortestPartOfNumber = 6;

std::string_view stripped(std::string_view text, std::string_view edges = " \t\r\n\"'") {
  text.remove_prefix(std::min(text.find_first_not_of(edges), text.size()));
  return text.substr(0, text.find_last_not_of(edges) + 1);
}

// Without the "S-" of ibnetdiscover, or its like.
std::string_view without_node_kind(std::string_view text) {
  const bool has_kind = text.starts_with("s-") || text.starts_with("h-") || text.starts_with("r-");
  return text.substr(has_kind ? 2 : 0);
}

// With colons, it is the last 64 bits of a GUID, a GID or an IPoIB address.
std::optional<Guid> written_guid(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  if (colons == 0) return parse_guid(without_node_kind(text));
  if (colons < 3) return std::nullopt;
  const int bits = colons >= 7 && std::ssize(text) == 3 * colons + 2 ? 8 : 16;
  Guid guid = 0;
  for (int shift = 0; shift < 64; shift += bits) {
    const std::size_t colon = text.rfind(':');
    const std::optional<Guid> group = parse_guid(text.substr(colon + 1));
    if (!group || *group >> bits != 0) return std::nullopt;
    guid |= *group << shift;
    text = text.substr(0, colon);
  }
  return guid;
}

std::optional<Lid> written_lid(std::string_view text) {
  const std::optional<Lid> lid =
      text.starts_with("0x") ? parse_number<Lid>(text.substr(2), 16) : parse_number<Lid>(text);
  return lid && is_unicast(*lid) ? lid : std::nullopt;
}

// One request's search. Its texts are in lower case.
class FabricSearch {
 public:
  explicit FabricSearch(const FabricSnapshot& snapshot) : snapshot_(snapshot) {}

  SearchMatches find(std::string_view text, Precision precision) {
    SearchMatches found = find_nodes(text, precision);
    // "leaf01 port 5", PerfMgr's "leaf01:5" and ibnetdiscover's "S-0002c90300000010"[5].
    for (const std::string_view separator : {" port ", ":", "["}) {
      const std::size_t at = text.rfind(separator);
      if (!found.empty() || at == std::string_view::npos) continue;
      const std::string_view node = stripped(text.substr(0, at), " \"',");
      if (node.empty() || (separator == "[" && !written_guid(node))) continue;
      found = ports_called(stripped(text.substr(at + separator.size()), " ]"),
                           find_nodes(node, precision));
    }
    return found;
  }

  const std::string& hostlist_error() const { return hostlist_error_; }

 private:
  SearchMatches find_nodes(std::string_view text, Precision precision) {
    return precision == Precision::kExact ? find_exact(text) : find_parts(text);
  }

  SearchMatches find_exact(std::string_view text) {
    const std::optional<Guid> guid = written_guid(text);
    if (guid && snapshot_.topology->find(*guid) != nullptr) return {PortKey{*guid, 0}};
    const std::set<std::string> names = names_in(text);
    const std::optional<Lid> lid =
        text.starts_with("lid") ? written_lid(stripped(text.substr(3), " :=")) : std::nullopt;
    return select(
        [&](const Node& node) {
          return names.contains(lower_case(node.host)) ||
                 names.contains(lower_case(stripped(node.name))) ||
                 names.contains(lower_case(stripped(node.description)));
        },
        [&](const Port& port) {
          return lid == port.lid || (port.port_guid != 0 && guid == port.port_guid);
        },
        [&](const std::string& serial_number) { return lower_case(serial_number) == text; });
  }

  SearchMatches find_parts(std::string_view text) const {
    std::string digits(without_node_kind(text));
    std::erase(digits, ':');
    const auto in_guid = [&](Guid guid) {
      return digits.size() >= kShortestPartOfNumber &&
             format_guid(guid).find(digits) != std::string::npos;
    };
    const auto in = [&](std::string_view whole) {
      return lower_case(whole).find(text) != std::string::npos;
    };
    const std::optional<Lid> lid = written_lid(text);
    return select(
        [&](const Node& node) {
          return in(node.name) || in(node.description) || in_guid(node.guid);
        },
        [&](const Port& port) { return lid == port.lid || in_guid(port.port_guid); },
        [&](const std::string& serial_number) {
          return text.size() >= kShortestPartOfNumber && in(serial_number);
        });
  }

  // The text itself, and the hosts that it stands for if it is a hostlist.
  std::set<std::string> names_in(std::string_view text) {
    std::set<std::string> names = {std::string(text)};
    if (text.find_first_of("[,") == std::string_view::npos) return names;
    try {
      for (std::string& host : expand_hostlist(text)) names.insert(std::move(host));
    } catch (const InputError& error) {
      hostlist_error_ = error.what();  // It may yet be part of a name.
    }
    return names;
  }

  SearchMatches select(const auto& is_node, const auto& is_address, const auto& is_cable) const {
    SearchMatches found;
    for (const auto& [guid, node] : snapshot_.topology->nodes) {
      if (is_node(node)) {
        found.insert({guid, 0});
        continue;
      }
      for (const Port& port : node.ports) {
        if (is_address(port)) found.insert(node.end_port(port.number));
        if (node.is_switch()) break;  // Its ports share one LID and one GUID.
      }
    }
    if (const auto& cables = snapshot_.verdicts->cable_serial_numbers) {
      for (const auto& [port, serial_number] : *cables) {
        if (is_cable(serial_number) && snapshot_.find(port) != nullptr) found.insert(port);
      }
    }
    return found;
  }

  // By number or by panel label.
  SearchMatches ports_called(std::string_view label, const SearchMatches& among) const {
    SearchMatches found;
    if (label.empty()) return found;
    for (const PortKey match : among) {
      const Node& node = *snapshot_.topology->find(match.guid);
      for (const Port& port : node.ports) {
        if (covers(among, {node.guid, port.number}) &&
            (label == std::to_string(port.number) || label == nvidia::panel_of(node, port.number)))
          found.insert({node.guid, port.number});
      }
    }
    return found;
  }

  const FabricSnapshot& snapshot_;
  std::string hostlist_error_;
};

}  // namespace

SearchMatches search_fabric(const FabricSnapshot& snapshot, std::string_view text,
                            Precision precision) {
  const std::string wanted = lower_case(stripped(text));
  if (wanted.empty()) return {};
  FabricSearch search(snapshot);
  SearchMatches found = search.find(wanted, Precision::kExact);
  if (found.empty() && precision == Precision::kOrPart) found = search.find(wanted, precision);
  if (found.empty() && !search.hostlist_error().empty()) throw BadRequest(search.hostlist_error());
  return found;
}

}  // namespace ibfabric
