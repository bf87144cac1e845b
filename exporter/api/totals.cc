#include "exporter/api/totals.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "collectors/counting/running_total.h"
#include "collectors/opensm/dump_parser.h"
#include "collectors/opensm/perfmgr_source.h"
#include "collectors/text/text_file.h"
#include "exporter/api/json.h"

namespace ibfabric {
namespace {

constexpr std::size_t kTotalsChunk = std::size_t{64} << 10;

using NodeRows = std::vector<const PortRow*>;  // Of one node, and never empty.

void append_decimal(std::string& out, std::uint64_t value) {
  out += fmt::format_int(value).c_str();
}

// "name": or, in a family, "name/label value":.
const std::vector<std::string>& counter_json_keys() {
  static const auto keys = [] {
    std::vector<std::string> made;
    for (const CounterRow& row : counter_table()) {
      made.push_back(
          fmt::format("\"{}{}{}\":", row.name, row.label_name.empty() ? "" : "/", row.label_value));
    }
    return made;
  }();
  return keys;
}

void append_json_port(std::string& out, const FabricSnapshot& snapshot, const PortRow& row) {
  const PortKey peer = row.port->peer;
  const std::string far_end =
      peer.known() ? fmt::format(R"({{"guid":"{}","port":{},"name":{}}})", format_guid(peer.guid),
                                 peer.port, json_text(row.labels().peer_name))
                   : "null";
  out += fmt::format(R"({{"port":{},"state":"{}","far_end":{},"last_read":{},"totals":{{)",
                     row.port->number, name_of(row.port->link.state), far_end, row.last_read);
  const auto counters = counter_table();
  for (std::size_t id = 0; id < counters.size(); ++id) {
    if (!row.counters->test(id)) continue;
    if (out.back() != '{') out += ',';
    out += counter_json_keys()[id];
    append_decimal(out, scaled(snapshot.total(row, id).value_or(0), counters[id].scale()));
  }
  out += "}}";
}

void append_json_node(std::string& out, const FabricSnapshot& snapshot, const NodeRows& rows) {
  const Node& node = *rows.front()->node;
  out += fmt::format(R"({{"guid":"{}","name":{},"type":"{}","ports":[)", format_guid(node.guid),
                     json_text(node.name), name_of(node.type));
  for (const PortRow* row : rows) {
    out += row == rows.front() ? "\n" : ",\n";
    append_json_port(out, snapshot, *row);
  }
  out += "]}";
}

void append_ctime(std::string& out, UnixMillis time) {
  const std::time_t seconds = time / 1000;
  std::array<char, 26> text{};
  if (ctime_r(&seconds, text.data()) != nullptr) out.append(text.data(), 24);
}

// PerfMgr writes a name as it is, which lets a node's owner add columns and rows. This does not.
std::string mach_name(std::string_view name) {
  const std::string cell = spreadsheet_text(name).substr(0, kLongestPerfMgrName);
  return {cell.begin(), utf8::find_invalid(cell.begin(), cell.end())};  // No half character.
}

void append_mach_node(std::string& out, const FabricSnapshot& snapshot, const NodeRows& rows) {
  const Node& node = *rows.front()->node;
  const std::string start = fmt::format("{}\t{:#x}\t{}\t", mach_name(node.name), node.guid,
                                        snapshot.is_reachable(node) ? "TRUE" : "FALSE");
  out += mach_heading();
  for (const PortRow* row : rows) {
    if (row->counters->none()) continue;
    out += start;
    append_decimal(out, row->port->number);
    for (const UnixMillis time : {row->counting_since, row->last_read, row->traffic_read}) {
      append_ctime(out += '\t', time);
    }
    for (const CounterId id : perfmgr_counters()) {
      append_decimal(out += '\t', snapshot.total(*row, id).value_or(0));
    }
    out += '\n';
  }
}

bool has_errors(const FabricSnapshot& snapshot, const PortRow& row) {
  for (CounterId id = 0; id < kMainCounters; ++id) {
    if (counter_table()[id].is_error() && snapshot.total(row, id).value_or(0) != 0) return true;
  }
  return false;
}

struct TotalsQuery {
  std::optional<std::string> node;  // Names need not be unique, so it may select several.
  std::optional<unsigned> port;
  bool errors_only = false;
  bool mach = false;

  bool selects(const PortRow& row) const {
    if (port && port != row.port->number) return false;
    // Without its 0x, a name such as "c01" would also be a GUID.
    return !node || node == row.node->name || node == row.node->description ||
           (node->starts_with("0x") && parse_guid(*node) == row.node->guid);
  }
};

TotalsQuery parse_totals_query(const HttpRequest& request) {
  request.allow_parameters({"node", "port", "only", "format"});
  const auto only = request.parameter("only");
  const std::string format = request.parameter("format").value_or("json");
  if (only && only != "errors") throw BadRequest("only must be errors");
  if (format != "json" && format != "mach") throw BadRequest("format must be json or mach");
  return {request.parameter("node"), request.number("port", 1, 255), only.has_value(),
          format == "mach"};
}

void write_totals(const FabricSnapshot& snapshot, const TotalsQuery& query, const Output& output) {
  std::string out = query.mach ? "" : fmt::format(R"({{"time":{},"nodes":[)", snapshot.time);
  std::string_view separator = "\n";
  NodeRows rows;
  for (auto row = snapshot.ports.begin(); row != snapshot.ports.end(); rows.clear()) {
    for (const Node* node = row->node; row != snapshot.ports.end() && row->node == node; ++row) {
      if (query.selects(*row) && (!query.errors_only || has_errors(snapshot, *row))) {
        rows.push_back(&*row);
      }
    }
    if (rows.empty()) continue;
    if (query.mach) {
      append_mach_node(out, snapshot, rows);
    } else {
      append_json_node(out += std::exchange(separator, ",\n"), snapshot, rows);
    }
    if (out.size() >= kTotalsChunk) {
      output(out);
      out.clear();
    }
  }
  if (!query.mach) out += "]}\n";
  if (!out.empty()) output(out);
}

}  // namespace

HttpResponse serve_totals(const HttpRequest& request,
                          std::shared_ptr<const FabricSnapshot> snapshot) {
  const TotalsQuery query = parse_totals_query(request);
  if (query.node && std::ranges::none_of(snapshot->ports,
                                         [&](const PortRow& row) { return query.selects(row); })) {
    return text_response(404, "no such node or port; search with /api/v1/nodes?search=");
  }
  HttpResponse response = api_response(query.mach ? "text/plain; charset=utf-8" : kJsonContentType);
  response.stream = [snapshot = std::move(snapshot), query](const Output& output) {
    write_totals(*snapshot, query, output);
  };
  return response;
}

}  // namespace ibfabric
