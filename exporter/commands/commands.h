#pragma once

#include <vector>

#include "exporter/settings/command_line.h"

// One line for each command, in the order of --help. It names the function in the command's file.
// clang-format off
#define IBFABRIC_COMMANDS(COMMAND) \
  COMMAND(check_command)           \
  COMMAND(once_command)            \
  COMMAND(sl2vl_command)           \
  COMMAND(check_config_command)
// clang-format on

namespace ibfabric {

#define IBFABRIC_DECLARE_COMMAND(function) Command function();
IBFABRIC_COMMANDS(IBFABRIC_DECLARE_COMMAND)

#define IBFABRIC_LIST_COMMAND(function) function(),
inline std::vector<Command> all_commands() { return {IBFABRIC_COMMANDS(IBFABRIC_LIST_COMMAND)}; }

}  // namespace ibfabric
