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

  void read_section(const YamlValue& section, const std::string& prefix) {
    for (const YamlValue& value : section.members()) {
      const std::string name = prefix + yaml_spelling(value.key);
      const auto setting = std::ranges::find(
          table_, name, [](const Setting& known) { return yaml_spelling(known.name); });
      if (setting != table_.end()) {
        read_value(value, name, setting->binding);
      } else if (keys_under(name + '.').empty()) {
        refuse_key(value, prefix, name);
      } else if (value.node.IsMap() || value.node.IsNull()) {
        read_section(value, name + '.');
      } else {
        fail(value, fmt::format("{} is a section; below it, indent 'key: value' for any of {}",
                                name, fmt::join(keys_under(name + '.'), ", ")));
      }
    }
  }

 private:
  [[noreturn]] void fail(const YamlValue& value, std::string_view problem) const {
    file_.fail(value.line, problem);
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

  [[noreturn]] void refuse_key(const YamlValue& value, const std::string& prefix,
                               const std::string& name) const {
    const Setting* nearest = nearest_setting(table_, name);
    fail(value, fmt::format("unknown key {}; {}the keys at this level are {}", excerpt(name),
                            nearest != nullptr ? fmt::format("did you mean {}? Otherwise ",
                                                             yaml_spelling(nearest->name))
                                               : "",
                            fmt::join(keys_under(prefix), ", ")));
  }

  Words words_of(const YamlValue& value, const std::string& name, const Binding& binding) const {
    if (value.node.IsScalar()) return {value.text()};
    const bool is_list = binding.shape == Binding::Shape::kList;
    if (!is_list || !value.node.IsSequence() ||
        !std::ranges::all_of(value.items(), &YAML::Node::IsScalar, &YamlValue::node)) {
      fail(value, fmt::format("{} takes {} {}; put quotes around a value with ':', '[' or '{{'",
                              name, is_list ? "a list of" : "a single", binding.type));
    }
    Words words;
    for (const YamlValue& item : value.items()) words.push_back(item.text());
    return words;
  }

  void read_value(const YamlValue& value, const std::string& name, const Binding& binding) {
    if (const auto [first, is_new] = lines_.emplace(name, value.line); !is_new) {
      fail(value,
           fmt::format("{} is already set on line {}; keep one of them", name, first->second));
    }
    if (value.node.IsNull()) {
      if (std::ranges::all_of(binding.get(), &std::string::empty)) return;
      fail(value, fmt::format("{} has no value; give it one, or remove the line", name));
    }
    Words words = words_of(value, name, binding);
    if (binding.shape == Binding::Shape::kPath && !words.front().empty()) {
      words.front() = std::filesystem::path(file_.name()).parent_path() / words.front();
    }
    try {
      binding.set(words);
    } catch (const InputError& error) {
      fail(value, fmt::format("{} {}", name, error.what()));
    }
  }

  const TextFile& file_;
  std::span<const Setting> table_;
  std::map<std::string, std::size_t> lines_;
};

}  // namespace

void apply_settings_file(const TextFile& file, std::span<const Setting> table) {
  SettingsReader(file, table).read_section(parse_yaml(file), "");
}

}  // namespace ibfabric
