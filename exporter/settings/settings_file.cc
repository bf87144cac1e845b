#include "exporter/settings/settings_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "exporter/settings/yaml_file.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

class SettingsReader {
 public:
  SettingsReader(const TextFile& file, std::span<const Setting> table)
      : file_(file), table_(table) {}

  void read_section(const YamlNode& section, const std::string& prefix) {
    for (const YamlNode& node : section.children) {
      const std::string name = prefix + yaml_spelling(node.key);
      const auto setting = std::ranges::find(
          table_, name, [](const Setting& known) { return yaml_spelling(known.name); });
      if (setting != table_.end()) {
        read_value(node, name, setting->binding);
      } else if (keys_under(name + '.').empty()) {
        refuse_key(node, prefix, name);
      } else if (node.kind == YamlNode::Kind::kMap || node.kind == YamlNode::Kind::kNull) {
        read_section(node, name + '.');
      } else {
        fail(node, fmt::format("{} is a section; below it, indent 'key: value' for any of {}", name,
                               fmt::join(keys_under(name + '.'), ", ")));
      }
    }
  }

 private:
  [[noreturn]] void fail(const YamlNode& node, std::string_view problem) const {
    file_.fail(static_cast<std::size_t>(node.line), problem);
  }

  Words keys_under(const std::string& prefix) const {
    Words keys;
    for (const Setting& setting : table_) {
      const std::string name = yaml_spelling(setting.name);
      if (!name.starts_with(prefix)) continue;
      std::string key = name.substr(prefix.size(), name.find('.', prefix.size()) - prefix.size());
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(std::move(key));
    }
    return keys;
  }

  [[noreturn]] void refuse_key(const YamlNode& node, const std::string& prefix,
                               const std::string& name) const {
    const Setting* nearest = nearest_setting(table_, name);
    fail(node, fmt::format("unknown key {}; {}the keys at this level are {}", excerpt(name),
                           nearest != nullptr ? fmt::format("did you mean {}? Otherwise ",
                                                            yaml_spelling(nearest->name))
                                              : "",
                           fmt::join(keys_under(prefix), ", ")));
  }

  Words words_of(const YamlNode& node, const std::string& name, const Binding& binding) const {
    if (node.kind == YamlNode::Kind::kScalar) return {node.text};
    const bool is_list = binding.shape == Binding::Shape::kList;
    const auto is_scalar = [](const YamlNode& item) {
      return item.kind == YamlNode::Kind::kScalar;
    };
    if (!is_list || node.kind != YamlNode::Kind::kList ||
        !std::ranges::all_of(node.children, is_scalar)) {
      fail(node, fmt::format("{} takes {} {}; put quotes around a value with ':', '[' or '{{'",
                             name, is_list ? "a list of" : "a single", binding.type));
    }
    Words words;
    for (const YamlNode& item : node.children) words.push_back(item.text);
    return words;
  }

  void read_value(const YamlNode& node, const std::string& name, const Binding& binding) {
    if (const auto [first, is_new] = lines_.emplace(name, node.line); !is_new) {
      fail(node,
           fmt::format("{} is already set on line {}; keep one of them", name, first->second));
    }
    if (node.kind == YamlNode::Kind::kNull) {
      if (std::ranges::all_of(binding.get(), &std::string::empty)) return;
      fail(node, fmt::format("{} has no value; give it one, or remove the line", name));
    }
    Words words = words_of(node, name, binding);
    if (binding.shape == Binding::Shape::kPath && !words.front().empty()) {
      words.front() = std::filesystem::path(file_.name()).parent_path() / words.front();
    }
    try {
      binding.set(words);
    } catch (const InputError& error) {
      fail(node, fmt::format("{} {}", name, error.what()));
    }
  }

  const TextFile& file_;
  std::span<const Setting> table_;
  std::map<std::string, int> lines_;
};

}  // namespace

void apply_settings_file(const TextFile& file, std::span<const Setting> table) {
  SettingsReader(file, table).read_section(parse_yaml(file), "");
}

}  // namespace ibfabric
