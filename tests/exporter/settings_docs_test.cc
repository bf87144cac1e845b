#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "exporter/settings/load.h"
#include "tests/generated_file.h"

namespace ibfabric {
namespace {

Words key_path(const Setting& setting) {
  std::string name = yaml_spelling(setting.name);
  std::ranges::replace(name, '.', ' ');
  return wrap_words(name, 0);
}

std::string yaml_default(const Binding& binding) {
  Words words = binding.get();
  for (std::string& word : words) {
    if (word.empty() || word.starts_with(':')) word = fmt::format("\"{}\"", word);
  }
  if (binding.shape != Binding::Shape::kList) return words.front();
  return fmt::format("[{}]", fmt::join(words, ", "));
}

std::string example_settings_file(const std::vector<Setting>& table) {
  std::string text =
      "# Every setting of ibfabric_exporter, at its default. Each is also a flag, and flags win.\n"
      "# Check changes with: ibfabric_exporter check-config --config.file=FILE\n";
  Words previous;
  for (const Setting& setting : table) {
    const Words path = key_path(setting);
    auto depth = static_cast<std::size_t>(std::ranges::mismatch(path, previous).in1 - path.begin());
    if (depth == 0) text += '\n';
    for (; depth + 1 < path.size(); ++depth) {
      text += fmt::format("{:{}}{}:\n", "", 2 * depth, path[depth]);
    }
    std::string comment = describe(setting);
    if (setting.binding.shape == Binding::Shape::kValue &&
        setting.binding.type.find('|') != std::string::npos) {
      comment += fmt::format(" One of {}.", setting.binding.type);
    }
    if (setting.change == Change::kOnRestart) comment += " Needs a restart.";
    for (const std::string& line : wrap_words(comment, 94)) {
      text += fmt::format("{:{}}# {}\n", "", 2 * depth, line);
    }
    text += fmt::format("{:{}}{}: {}\n", "", 2 * depth, path.back(), yaml_default(setting.binding));
    previous = path;
  }
  return text;
}

// Meanings and ranges are left to the example file and --help.
std::string settings_markdown(const std::vector<Setting>& table) {
  std::string text =
      "This is each setting's flag with its default, if it has one.\n"
      "[config/exporter.yaml](../config/exporter.yaml) and `--help` give their meanings and "
      "ranges.\n\n```\n";
  for (const Setting& setting : table) {
    const std::string value = fmt::format("{}", fmt::join(setting.binding.get(), ","));
    const std::string flag = fmt::format("--{}{}{}", setting.name, value.empty() ? "" : "=", value);
    text += setting.change == Change::kOnRestart ? fmt::format("{:54} (needs restart)\n", flag)
                                                 : flag + '\n';
  }
  return text + "```\n";
}

TEST(SettingsDocs, TheExampleFileShowsEveryKeyAtItsDefault) {
  Settings defaults;
  expect_up_to_date("config/exporter.yaml", example_settings_file(settings_table(defaults)));
  const Settings example = load_settings({.config_file = repository_file("config/exporter.yaml")});
  EXPECT_EQ(changes_on_reload(defaults, example), Words{});
}

TEST(SettingsDocs, TheManualListsEverySetting) {
  constexpr std::string_view kHeading = "\n## All settings\n\n";
  const std::string page = TextFile::read(repository_file("docs/settings.md"), kMebibyte).content();
  const std::size_t heading = page.find(kHeading);
  ASSERT_NE(heading, std::string::npos);
  Settings defaults;
  expect_up_to_date("docs/settings.md", page.substr(0, heading + kHeading.size()) +
                                            settings_markdown(settings_table(defaults)));
}

}  // namespace
}  // namespace ibfabric
