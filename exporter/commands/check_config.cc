#include <fmt/format.h>

#include "exporter/commands/commands.h"
#include "exporter/settings/load.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

int run_check_config(const CommandLine& command_line) {
  const Settings settings = load_settings(command_line);
  check_http_options(settings.http);
  if (settings.monitor.node_names.empty() && !settings.name_map_problems.empty()) {
    throw InputError("the node name map gives no name: " + settings.name_map_problems.front());
  }
  fmt::print("The settings and the files that they name are valid.\n");
  return 0;
}

}  // namespace

Command check_config_command() {
  return {.name = "check-config",
          .help = "Check the settings and every file that they name.",
          .run = run_check_config};
}

}  // namespace ibfabric
