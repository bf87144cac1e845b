#include "collectors/sl2vl/sl2vl_dump.h"

#include <endian.h>
#include <fmt/format.h>

#include <iterator>
#include <map>
#include <vector>

#include "collectors/sl2vl/table_reader.h"
#include "collectors/text/text_file.h"
#include "fabric/topology/routes.h"

namespace ibfabric {
namespace {

constexpr std::string_view kDumpColumns =
    "#in out : 0  1  2  3  4  5  6  7  8  9  10 11 12 13 14 15\n";
constexpr std::string_view kDumpRule =
    "#--------------------------------------------------------\n";

// A switch with its linked ports, or one port of another node.
using DumpSection = std::pair<const Node*, std::vector<const Port*>>;

// OpenSM sorts by port GUID without converting it from network order.
std::multimap<Guid, DumpSection> dump_sections(const Topology& topology) {
  std::multimap<Guid, DumpSection> sections;
  for (const auto& [guid, node] : topology.nodes) {
    DumpSection* section = nullptr;
    for (const Port& port : node.ports) {
      if (!port.link.physically_up()) continue;
      if (section == nullptr || !node.is_switch()) {
        section = &sections.emplace(htobe64(port.port_guid), DumpSection{&node, {}})->second;
      }
      section->second.push_back(&port);
    }
  }
  return sections;
}

std::string dump_heading(const Node& node, const Port& port) {
  std::string_view type = node.is_switch() ? "Switch" : "Channel Adapter";
  if (node.type == NodeType::kRouter) type = "Router";
  return fmt::format("{} {}, base LID {}, \"{}\"\n{}{}", type, format_guid(port.port_guid),
                     port.lid, without_controls(node.description), kDumpColumns, kDumpRule);
}

void append_dump_rows(std::string& text, PortNumber output, const MapsByInput& tables) {
  const auto out = std::back_inserter(text);
  for (const auto& [input, map] : tables) {
    fmt::format_to(out, "{:<3} {:<3} :", input, output);
    for (unsigned level = 0; level < kServiceLevels; ++level) {
      fmt::format_to(out, " {:<2}", vl_of(map, level));
    }
    text += '\n';
  }
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine outlives its call.
Task<std::string> dump_sl2vl(Pipeline& pipeline, const Topology& topology, int smps_per_second,
                             std::function<void(std::string_view)> write) {
  const Routes routes(topology);
  const std::multimap<Guid, DumpSection> sections = dump_sections(topology);
  TableReader reader;
  reader.set_budget(smps_per_second);
  std::size_t gaps = 0;
  std::string first_gap;
  const auto note_gap = [&](PortKey port, std::string_view cause) {
    if (gaps++ == 0)
      first_gap = fmt::format("port {} of {}: {}", port.port, format_guid(port.guid), cause);
  };

  for (const auto& [order, section] : sections) {
    const Node& node = *section.first;
    const std::vector<const Port*>& ports = section.second;
    std::string text = dump_heading(node, *ports.front());
    OutputReading reading;
    for (const Port* port : ports) {
      if (!port->peer.known())
        note_gap({node.guid, port->number}, "the node behind it does not answer");
      if (!port->capabilities.maps_service_levels()) continue;
      const std::optional<Route> route = routes.to({node.guid, port->number});
      reading.tables.clear();
      if (route && reading.outcome == Outcome::kOk) {
        Task<OutputReading> asking =
            reader.read(pipeline, OutputRequest::of(node, port->number, *route));
        reading = co_await asking;
      }
      append_dump_rows(text, node.is_switch() ? port->number : 0, reading.tables);
      if (reading.tables.size() < tables_per_output(node))
        note_gap({node.guid, port->number}, "its tables could not be read");
    }
    write(fmt::format("{}{}\n", text, kDumpRule));
  }

  if (gaps == 0) co_return "";
  co_return fmt::format("the dump is incomplete in {} places, first at {}; check it with smpquery",
                        gaps, first_gap);
}

}  // namespace ibfabric
