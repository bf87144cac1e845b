#include "exporter/settings/command_line.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "collectors/text/text_file.h"
#include "exporter/build_info.h"
#include "exporter/settings/settings.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::string_view kConfigFileHelp =
    "Settings in YAML, where --counters.clear-grace=1m is 'counters: {clear_grace: 1m}'. Flags win "
    "over it.";

std::string flag_help(std::string_view usage, std::string_view help) {
  constexpr std::size_t kWidth = 74;
  return fmt::format("  {}\n      {}\n", usage,
                     fmt::join(wrap_words(std::string(help), kWidth), "\n      "));
}

std::string help_text(const std::vector<Command>& commands, std::span<const Setting> table) {
  std::string text =
      "Exports an InfiniBand fabric's counters and health to Prometheus.\n\n"
      "Usage: ibfabric_exporter [COMMAND] [FLAG]...\n\n"
      "Commands:\n  (none)\n      Run the daemon.\n";
  for (const Command& command : commands) {
    text += flag_help(command.name, command.help);
    for (const CommandFlag& flag : command.flags) {
      text += fmt::format("      --{}={}  {}\n", flag.name, flag.type, flag.help);
    }
  }
  text += "\nOptions:\n" + flag_help("-h, --help", "Print this help.") +
          flag_help("--version", "Print the version.") +
          flag_help("--config.file=FILE", kConfigFileHelp) + "\nSettings:\n";
  for (const Setting& setting : table) {
    std::string help = describe(setting);
    if (const Words words = setting.binding.get();
        !std::ranges::all_of(words, &std::string::empty)) {
      help += fmt::format(" Default: {}", fmt::join(words, ", "));
    }
    text += flag_help(setting.binding.shape == Binding::Shape::kSwitch
                          ? "--[no-]" + setting.name
                          : fmt::format("--{}={}", setting.name, setting.binding.type),
                      help);
  }
  return text;
}

void add_setting(CLI::App& app, const Setting& setting) {
  const std::string name = flag_spelling(setting.name);
  CLI::Option* option = setting.binding.shape == Binding::Shape::kSwitch
                            ? app.add_flag(fmt::format("--{0},--no-{0}{{false}}", name))
                            : app.add_option("--" + name, CLI::callback_t());
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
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

// CLI11 knows a command's flags only after its name, but users may write them before it too.
Words with_command_first(Words arguments, const CLI::App& app) {
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const auto named =
        app.get_subcommands([&](const CLI::App* command) { return command->check_name(*word); });
    if (named.empty()) continue;
    const auto takes_word = [&](const CLI::App* owner) {
      const CLI::Option* flag = owner->get_option_no_throw(flag_spelling(*std::prev(word)));
      return flag != nullptr && flag->get_items_expected_max() != 0;
    };
    if (word != arguments.begin() && (takes_word(&app) || takes_word(named.front()))) continue;
    std::rotate(arguments.begin(), word, std::next(word));
    break;
  }
  return arguments;
}

// An unknown flag's value is never shown: it may be a secret.
[[noreturn]] void refuse_leftovers(const Words& words, const std::vector<Command>& commands,
                                   std::span<const Setting> table) {
  const auto unknown =
      std::ranges::find_if(words, [](const std::string& word) { return word.starts_with('-'); });
  std::vector<std::string_view> names;
  if (unknown == words.end()) {
    std::ranges::transform(commands, std::back_inserter(names), &Command::name);
    throw InputError(fmt::format(
        "unexpected {}; give at most one of the commands {}, and write flags as --name=value",
        excerpt(words.front()), fmt::join(names, ", ")));
  }
  const std::string flag = unknown->substr(0, unknown->find('='));
  const std::string name = flag.substr(std::min(flag.find_first_not_of('-'), flag.size()));
  for (const Command& command : commands) {
    if (std::ranges::count(command.flags, name, &CommandFlag::name) != 0)
      names.push_back(command.name);
  }
  if (!names.empty()) {
    throw InputError(fmt::format("--{} goes with {}; give that command, or leave the flag out",
                                 name, fmt::join(names, " or ")));
  }
  const Setting* nearest = nearest_setting(table, name);
  throw InputError(fmt::format(
      "unknown flag {}; {}", excerpt(flag),
      nearest != nullptr ? fmt::format("did you mean --{}?", nearest->name) : "see --help"));
}

}  // namespace

std::string CommandLine::value_of(const CommandFlag& flag) const {
  const auto found = command_flags.find(flag.name);
  return found == command_flags.end() ? "" : found->second;
}

CommandLine parse_command_line(const Words& arguments, const std::vector<Command>& commands) {
  CommandLine line;
  CLI::App app;
  app.allow_extras()->fallthrough()->require_subcommand(0, 1);
  app.set_version_flag("--version", fmt::format("ibfabric_exporter {} (revision {})\n",
                                                build_version(), build_revision()));
  std::string config_file;
  app.add_option("--config.file", config_file);
  Settings defaults;
  const std::vector<Setting> table = settings_table(defaults);
  for (const Setting& setting : table) add_setting(app, setting);
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(std::string(command.name));
    subcommand->callback([&] { line.command = command; });
    for (const CommandFlag& flag : command.flags) {
      subcommand->add_option(fmt::format("--{}", flag.name), line.command_flags[flag.name]);
    }
  }

  try {
    app.parse(as_parser_input(with_command_first(arguments, app)));
  } catch (const CLI::CallForHelp&) {
    return {.text = help_text(commands, table)};
  } catch (const CLI::CallForVersion& version) {
    return {.text = version.what()};
  } catch (const CLI::Error& error) {
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  if (const Words rest = app.remaining(true); !rest.empty())
    refuse_leftovers(rest, commands, table);

  line.config_file = config_file;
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
