#include <fmt/format.h>

#include <cstdlib>

#include "exporter/commands.h"
#include "exporter/daemon/daemon.h"
#include "exporter/log.h"
#include "exporter/out_of_memory.h"
#include "fabric/discovery/child_discoverer.h"

namespace ibfabric {
namespace {

void run_command(const CommandLine& command_line) {
  switch (command_line.command) {
    case Command::kDaemon:
      return run_daemon(command_line);
    case Command::kOnce:
      return run_once(command_line);
    case Command::kSl2vl:
      return run_sl2vl(command_line);
    case Command::kCheckConfig:
      return run_check_config(command_line);
    case Command::kPrint:
      return fmt::print("{}", command_line.text);
  }
}

}  // namespace
}  // namespace ibfabric

int main(int argc, char** argv) {
  ibfabric::exit_when_out_of_memory();
  const ibfabric::Words arguments(argv + 1, argv + argc);
  if (arguments.size() == 1 && arguments.front() == ibfabric::kDiscoveryChildArgument) {
    return ibfabric::run_discovery_child();
  }
  try {
    ibfabric::run_command(ibfabric::parse_command_line(arguments));
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    ibfabric::log_fatal_error(error.what());
    return EXIT_FAILURE;
  }
}
