#include <fmt/format.h>

#include <cstdlib>

#include "exporter/commands/commands.h"
#include "exporter/daemon/daemon.h"
#include "exporter/logging/log.h"
#include "exporter/out_of_memory.h"
#include "fabric/discovery/child_discoverer.h"

int main(int argc, char** argv) {
  ibfabric::exit_when_out_of_memory();
  const ibfabric::Words arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments.front() == ibfabric::kDiscoveryChildArgument) {
    return ibfabric::run_discovery_child();
  }
  try {
    const auto line = ibfabric::parse_command_line(arguments, ibfabric::all_commands());
    if (line.command) return line.command->run(line);
    line.text.empty() ? ibfabric::run_daemon(line) : fmt::print("{}", line.text);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    ibfabric::log_fatal_error(error.what());
    return EXIT_FAILURE;
  }
}
