#include "collectors/text/node_name_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

namespace ibfabric {
namespace {

constexpr std::size_t kLargestNameMap = 32 * kMebibyte;
constexpr std::size_t kLongestNodeName = 255;
constexpr std::size_t kMostSkippedLinesNamed = 1000;

// Returns why the line gives no name, or nothing.
std::string_view add_entry(const std::string& line, NodeNames& names) {
  char* end = nullptr;
  const Guid guid = std::strtoull(line.c_str(), &end, 0);
  const bool stands_alone =
      *end == '\0' || *end == '#' || std::isspace(static_cast<unsigned char>(*end)) != 0;
  if (guid == 0 || !stands_alone) {
    return "does not start with a GUID; write UTF-8 text like 0x0002c90300001234 \"leaf-1\"";
  }
  // Quotes are not paired: the name is the first run of anything but these two.
  constexpr std::string_view kNameEnds = "\"#";
  std::string_view name = trim(end);
  name.remove_prefix(std::min(name.find_first_not_of(kNameEnds), name.size()));
  name = trim(name.substr(0, name.find_first_of(kNameEnds)));
  if (name.empty()) return "has no name; add one after the GUID";
  if (name.size() > kLongestNodeName) return "has a name of over 255 bytes; shorten it";
  return names.emplace(guid, name).second ? "" : "repeats a GUID, whose first name stays";
}

}  // namespace

NodeNameMap parse_node_name_map(const TextFile& file) {
  NodeNameMap map;
  std::size_t skipped = 0;
  for (const TextLine& line : file.lines()) {
    const std::string_view text = trim(line.text);
    if (text.empty() || text.starts_with('#')) continue;
    const std::string_view problem = add_entry(std::string(text), map.names);
    if (problem.empty() || ++skipped > kMostSkippedLinesNamed) continue;
    map.skipped.push_back(
        fmt::format("{}:{}: {} {}", file.name(), line.number, excerpt(text), problem));
  }
  if (skipped > kMostSkippedLinesNamed) {
    map.skipped.push_back(fmt::format("{}: {} more lines; check that it is the right file",
                                      file.name(), skipped - kMostSkippedLinesNamed));
  }
  return map;
}

NodeNameMap read_node_name_map(const std::string& path) {
  return parse_node_name_map(TextFile::read(path, kLargestNameMap));
}

}  // namespace ibfabric
