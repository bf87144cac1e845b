#include "collectors/links/expected_topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "collectors/links/csv_plan.h"
#include "fabric/topology/link_rate.h"

namespace ibfabric {
namespace {

constexpr std::size_t kLargestTopology = 256 * kMebibyte;
constexpr std::string_view kNodeLineExample = R"(Switch 36 "S-0002c90300001234")";
constexpr std::string_view kLinkLineExample = R"([1] "H-0002c90300005678"[1])";

// Attributes of the next node, and the headings of `ibnetdiscover --grouping`.
constexpr auto kIgnoredPrefixes = std::to_array<std::string_view>(
    {"vendid=", "devid=", "sysimgguid=", "switchguid=", "caguid=", "rtguid=", "chassis ",
     "non-chassis nodes", "hostname:"});

// Consumes one line from the left. Blanks between the parts are free.
class LineCursor {
 public:
  explicit LineCursor(std::string_view text) : rest_(text) {}

  std::string_view word() { return take_word(rest_); }

  std::optional<std::string_view> between(char open, char close) {
    const std::size_t end = rest_.starts_with(open) ? rest_.find(close, 1) : std::string_view::npos;
    if (end == std::string_view::npos) return std::nullopt;
    const std::string_view inside = trim(rest_.substr(1, end - 1));
    rest_ = trim(rest_.substr(end + 1));
    return inside;
  }

  // "[3]", and then perhaps a chassis's "[ext 12]" and a "(port GUID)".
  std::optional<PortNumber> port() {
    const auto number = parse_number<PortNumber>(between('[', ']').value_or(""));
    while (between('[', ']') || between('(', ')')) {
    }
    return number == 0 ? std::nullopt : number;
  }

  // "S-0002c90300001234", in its quotes.
  std::optional<std::pair<Guid, NodeType>> node() {
    constexpr std::size_t kIdLength = 18;
    const std::string id = lower_case(between('"', '"').value_or(""));
    const Guid guid = id.size() == kIdLength ? parse_guid(id.substr(2)).value_or(0) : 0;
    if (guid == 0) return std::nullopt;
    if (id.starts_with("s-")) return {{guid, NodeType::kSwitch}};
    if (id.starts_with("h-")) return {{guid, NodeType::kAdapter}};
    if (id.starts_with("r-")) return {{guid, NodeType::kRouter}};
    return std::nullopt;
  }

  bool at_comment_or_end() const { return rest_.empty() || rest_.starts_with('#'); }

  // The first quoted text. It can hold quotes itself, as nothing escapes them.
  std::string_view description() {
    const std::size_t open = rest_.find('"');
    if (open == std::string_view::npos) return {};
    const std::string_view text = rest_.substr(open + 1);
    const std::size_t close =
        std::min({text.find("\" "), text.find("\"\t"), text.rfind('"'), text.size()});
    rest_ = text.substr(close);
    return trim(text.substr(0, close));
  }

  // The first word like "4xHDR".
  void rate(ExpectedLink& link) {
    while (!rest_.empty() && link.width == Width::kUnknown) {
      const std::string_view text = word();
      const std::size_t split = text.find_first_of("xX") + 1;
      link.width = width_named(text.substr(0, split));
      if (link.width != Width::kUnknown) link.speed = speed_named(text.substr(split));
    }
  }

 private:
  std::string_view rest_;
};

bool is_node_line(std::string_view line) {
  const std::string kind = lower_case(take_word(line));
  // A colon comes next in the lists of ibswitches and ibhosts.
  return (kind == "switch" || kind == "ca" || kind == "rt") && !line.starts_with(':') &&
         line.find('"') != std::string_view::npos;
}

bool is_link_line(std::string_view line) {
  LineCursor cursor(line);
  return cursor.port() && cursor.between('"', '"');
}

bool is_ignored_line(std::string_view line) {
  const std::string lower = lower_case(line);
  return std::ranges::any_of(kIgnoredPrefixes,
                             [&](auto prefix) { return lower.starts_with(prefix); });
}

bool is_topology_line(std::string_view line) { return is_link_line(line) || is_node_line(line); }

// Loose on purpose: a damaged last line must be an error, and not pass for terminal output.
bool may_be_topology_line(std::string_view line) {
  LineCursor cursor(line);
  if (cursor.port()) return !cursor.word().starts_with('+');  // "[1]+ Done" is a shell's job.
  if (line.find("\"[") != std::string_view::npos) return true;
  take_word(line);
  return parse_number<unsigned>(take_word(line)) && line.starts_with('"');
}

// Without blank lines, comments, and what a terminal showed before and after ibnetdiscover's
// output.
std::vector<TextLine> topology_lines(const TextFile& file) {
  file.refuse_binary();
  std::vector<TextLine> lines = file.lines();
  for (TextLine& line : lines) line.text = trim(line.text);
  std::erase_if(lines, [](TextLine line) { return line.text.empty() || line.text[0] == '#'; });
  const auto first = std::ranges::find_if(lines, is_topology_line, &TextLine::text);
  if (first == lines.end() && !lines.empty()) {
    file.fail(lines[0].number,
              fmt::format("cannot read {}; expected what ibnetdiscover prints when run without "
                          "--ports or --list, or CSV with the columns {}",
                          excerpt(lines[0].text), kPlanColumns));
  }
  lines.erase(lines.begin(), first);
  while (!lines.empty() && !is_topology_line(lines.back().text) &&
         !may_be_topology_line(lines.back().text)) {
    lines.pop_back();
  }
  return lines;
}

// The two lines of a link can differ, when one of them was edited.
template <class Enum>
Enum lower_known(Enum a, Enum b) {
  return a == Enum::kUnknown || b == Enum::kUnknown ? std::max(a, b) : std::min(a, b);
}

class TopologyParser {
 public:
  explicit TopologyParser(const TextFile& file) : file_(file) {}

  ExpectedTopology parse() {
    for (const TextLine& line : topology_lines(file_)) {
      line_ = line;
      if (line.text.starts_with('[')) {
        parse_link();
      } else if (is_node_line(line.text)) {
        parse_node();
      } else if (!is_ignored_line(line.text)) {
        fail_to_read("a node or a link; remove the line, or start it with #");
      }
    }
    if (topology_.links.empty()) {
      file_.fail(std::max<std::size_t>(line_.number, 1),
                 "holds no link; save the whole output of ibnetdiscover in it");
    }
    return std::move(topology_);
  }

 private:
  [[noreturn]] void fail_to_read(std::string_view expected) const {
    file_.fail(line_.number,
               fmt::format("cannot read {}; expected {}", excerpt(line_.text), expected));
  }

  void parse_node() {
    LineCursor cursor(line_.text);
    cursor.word();
    const auto ports = parse_number<PortNumber>(cursor.word());
    const auto node = cursor.node();
    if (!ports || !node || !cursor.at_comment_or_end())
      fail_to_read(fmt::format("a node like {}", kNodeLineExample));
    node_ = node->first;
    port_count_ = *ports;
    ExpectedNode& expected = topology_.nodes[node_];
    expected.type = node->second;
    expected.coverage = Coverage::kAll;
    if (const std::string_view text = cursor.description(); !text.empty())
      expected.description = text;
  }

  void parse_link() {
    LineCursor cursor(line_.text);
    const auto port = cursor.port();
    const auto peer = cursor.node();
    const auto peer_port = cursor.port();
    if (!port || !peer || !peer_port || !cursor.at_comment_or_end())
      fail_to_read(fmt::format("a link like {}", kLinkLineExample));
    if (node_ == 0) {
      file_.fail(line_.number,
                 fmt::format("this link has no node above it; add one like {}", kNodeLineExample));
    }
    if (*port > port_count_) {
      file_.fail(
          line_.number,
          fmt::format("the node above has no port {}; correct the port or the node's port count",
                      *port));
    }
    topology_.nodes.try_emplace(
        peer->first,
        ExpectedNode{peer->second, std::string(cursor.description()), Coverage::kNone});
    ExpectedLink link{.peer = {peer->first, *peer_port}};
    if (link.peer == PortKey{node_, *port}) fail_to_read("a link between two different ports");
    cursor.rate(link);
    add_end({node_, *port}, link);
    add_end(link.peer, {{node_, *port}, link.width, link.speed});
  }

  void add_end(PortKey end, const ExpectedLink& link) {
    ExpectedLink& known = topology_.links.try_emplace(end, link).first->second;
    const std::size_t first_line = lines_.try_emplace(end, line_.number).first->second;
    if (known.peer != link.peer) {
      file_.fail(line_.number, fmt::format("port {} of {} has another peer on line {}; a cable is "
                                           "listed under both of its nodes, so make the two agree",
                                           end.port, format_guid(end.guid), first_line));
    }
    known.width = lower_known(known.width, link.width);
    known.speed = lower_known(known.speed, link.speed);
  }

  const TextFile& file_;
  TextLine line_;
  Guid node_ = 0;
  PortNumber port_count_ = 0;
  ExpectedTopology topology_;
  std::map<PortKey, std::size_t> lines_;
};

}  // namespace

ExpectedTopology parse_expected_topology(const TextFile& file) {
  if (auto cables = parse_csv_plan(file)) return {.cables = std::move(*cables)};
  return TopologyParser(file).parse();
}

ExpectedTopology read_expected_topology(const std::string& path) {
  return parse_expected_topology(TextFile::read(path, kLargestTopology));
}

}  // namespace ibfabric
