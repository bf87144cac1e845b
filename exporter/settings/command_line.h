#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "exporter/settings/setting.h"

namespace ibfabric {

struct CommandLine;

// A flag that only some commands take.
struct CommandFlag {
  std::string_view name;  // Without the dashes.
  std::string_view type;  // What --help shows after the equals sign.
  std::string_view help;
};

// Something that the program does instead of running the daemon. Every command takes the settings.
struct Command {
  std::string_view name;
  std::string_view help;
  std::vector<CommandFlag> flags;
  // Returns the exit status. An exception is logged, and makes the status 1.
  int (*run)(const CommandLine&) = nullptr;
};

struct CommandLine {
  // Empty if the flag was not given.
  std::string value_of(const CommandFlag& flag) const;

  std::string text;  // The help or the version, if one was asked for. Nothing else is set then.
  std::optional<Command> command;  // Absent for the daemon.
  std::map<std::string_view, std::string> command_flags;
  std::filesystem::path config_file;
  // By the setting's name. They are kept as text, as each reload lays them over the file again.
  std::map<std::string, Words> flags;
};

// `arguments` lacks the program's name. Throws InputError.
CommandLine parse_command_line(const Words& arguments, const std::vector<Command>& commands);

}  // namespace ibfabric
