#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include <string>
#include <utility>
#include <vector>

#include "collectors/text/text_file.h"

namespace ibfabric {

inline constexpr std::size_t kLargestYamlFile = kMebibyte;

// A yaml-cpp node, with its key and its place for messages. Each accessor throws InputError if the
// node has another shape. Values may be secrets, so no message quotes one.
struct YamlValue {
  // "file:line: 'key'"
  std::string origin() const { return fmt::format("{}:{}: {}", file, line, label); }
  [[noreturn]] void fail(std::string_view problem) const;

  // Null, or an empty text, list or map.
  bool is_blank() const { return node.Scalar().empty() && node.size() == 0; }
  const std::string& text() const;
  // Of a map, with its merge key expanded. Any keys are allowed, unless some are given.
  std::vector<YamlValue> members(std::initializer_list<std::string_view> keys = {}) const;
  std::vector<YamlValue> items() const;

  template <typename Meaning>
  Meaning choice(std::initializer_list<std::pair<std::string_view, Meaning>> choices) const {
    std::vector<std::string_view> names;
    for (const auto& [name, meaning] : choices) {
      if (lower_case(name) == lower_case(text())) return meaning;
      names.push_back(name);
    }
    fail(fmt::format("must be one of {}", fmt::join(names, ", ")));
  }

  const YAML::Node node;  // Assigning to a Node would change the document.
  std::string file;
  std::size_t line = 1;  // Of the key, if there is one.
  std::string key;
  std::string label = "the file";
};

// Reads a file of one YAML map, which may be empty. Throws InputError, naming the line, for bad
// syntax, a second document, and beyond the limits on size, nesting and aliases.
YamlValue parse_yaml(const TextFile& file);

}  // namespace ibfabric
