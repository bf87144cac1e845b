#include "exporter/settings/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "collectors/text/text_file.h"
#include "exporter/build_info.h"
#include "exporter/settings/settings.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

struct CommandRow {
  std::string_view name;
  Command command;
  std::string_view help;
};
constexpr auto kCommandRows = std::to_array<CommandRow>({
    {"once", Command::kOnce, "Print the hardware's own values once. Saves and clears nothing."},
    {"sl2vl", Command::kSl2vl, "Print every SL-to-VL table, as opensm-sl2vl.dump does."},
    {"check-config", Command::kCheckConfig, "Check the settings and every file that they name."},
});

class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    std::string usage = "\nUsage: ibfabric_exporter [COMMAND] [FLAG]...\n\nCommands:\n";
    usage += fmt::format("  {:14}{}\n", "(none)", "Run the daemon.");
    for (const CommandRow& row : kCommandRows) {
      usage += fmt::format("  {:14}{}\n", row.name, row.help);
    }
    return usage;
  }

  std::string make_option(const CLI::Option* option, bool /*is_positional*/) const override {
    std::string text = "  " + option->get_option_text() + '\n';
    for (const std::string& line : wrap_words(option->get_description(), kHelpWidth)) {
      text += "      " + line + '\n';
    }
    return text;
  }

 private:
  static constexpr std::size_t kHelpWidth = 74;
};

void add_setting(CLI::App& app, const Setting& setting) {
  const Binding& binding = setting.binding;
  const bool is_switch = binding.shape == Binding::Shape::kSwitch;
  std::string help = describe(setting);
  if (const Words words = binding.get(); !std::ranges::all_of(words, &std::string::empty)) {
    help += fmt::format(" Default: {}", fmt::join(words, ", "));
  }
  const std::string name = flag_spelling(setting.name);
  CLI::Option* option =
      is_switch ? app.add_flag(fmt::format("--{0},--no-{0}{{false}}", name), std::as_const(help))
                : app.add_option("--" + name, CLI::callback_t(), help);
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group("Settings")
      ->option_text(is_switch ? "--[no-]" + setting.name
                              : fmt::format("--{}={}", setting.name, binding.type));
}

// In CLI11's order, last first, and in one spelling.
Words as_parser_input(const Words& arguments) {
  Words input;
  for (const std::string& argument : arguments) {
    const std::size_t equals = std::min(argument.find('='), argument.size());
    if (!argument.starts_with("--")) {
      input.push_back(argument);
    } else if (equals + 1 == argument.size()) {
      // CLI11 would take the next argument for the value of "--flag=".
      input.insert(input.end(), {flag_spelling(argument.substr(0, equals)), ""});
    } else {
      input.push_back(flag_spelling(argument.substr(0, equals)) + argument.substr(equals));
    }
  }
  std::ranges::reverse(input);
  return input;
}

// An unknown flag's value is never shown: it may be a secret.
Command command_among(const Words& others, std::span<const Setting> table) {
  for (const std::string& word : others) {
    if (!word.starts_with('-')) continue;
    const std::string flag = word.substr(0, word.find('='));
    const Setting* nearest =
        nearest_setting(table, flag.substr(std::min(flag.find_first_not_of('-'), flag.size())));
    throw InputError(fmt::format(
        "unknown flag {}; {}", excerpt(flag),
        nearest != nullptr ? fmt::format("did you mean --{}?", nearest->name) : "see --help"));
  }
  if (others.empty()) return Command::kDaemon;
  const auto* const row = std::ranges::find(kCommandRows, others.front(), &CommandRow::name);
  if (row != kCommandRows.end() && others.size() == 1) return row->command;
  throw InputError(fmt::format(
      "unexpected {}; give at most one of the commands once, sl2vl and check-config, and write "
      "flags as --name=value",
      excerpt(others[row == kCommandRows.end() ? 0 : 1])));
}

}  // namespace

CommandLine parse_command_line(const Words& arguments) {
  CLI::App app("Exports an InfiniBand fabric's counters and health to Prometheus.");
  app.formatter(std::make_shared<HelpFormatter>());
  app.allow_extras();
  app.set_help_flag("-h,--help", "Print this help.")->option_text("-h, --help");
  app.set_version_flag(
         "--version",
         fmt::format("ibfabric_exporter {} (revision {})\n", build_version(), build_revision()),
         "Print the version.")
      ->option_text("--version");
  std::string config_file;
  std::string output;
  app.add_option("--config.file", config_file,
                 "Settings in YAML, where --counters.clear-grace=1m is 'counters: {clear_grace: "
                 "1m}'. Flags win over it.")
      ->option_text("--config.file=FILE");
  app.add_option("--output", output,
                 "With once or sl2vl: replace this file atomically instead of printing.")
      ->option_text("--output=FILE");
  Settings defaults;
  const std::vector<Setting> table = settings_table(defaults);
  for (const Setting& setting : table) add_setting(app, setting);

  try {
    app.parse(as_parser_input(arguments));
  } catch (const CLI::CallForHelp&) {
    return {.command = Command::kPrint, .text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.command = Command::kPrint, .text = version.what()};
  } catch (const CLI::Error& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }

  CommandLine line{.command = command_among(app.remaining(), table),
                   .config_file = config_file,
                   .output = output};
  if (!output.empty() && line.command != Command::kOnce && line.command != Command::kSl2vl) {
    throw InputError("--output goes with the commands once and sl2vl; add one, or leave it out");
  }
  for (const Setting& setting : table) {
    const Words& words = app.get_option("--" + flag_spelling(setting.name))->results();
    if (words.empty()) continue;
    if (std::ranges::any_of(words,
                            [](const std::string& word) { return word.starts_with("--"); })) {
      throw InputError(
          fmt::format("--{0} has no value; write --{0}={1}", setting.name, setting.binding.type));
    }
    line.flags[setting.name] =
        setting.binding.shape == Binding::Shape::kList ? words : Words{words.back()};
  }
  return line;
}

}  // namespace ibfabric
