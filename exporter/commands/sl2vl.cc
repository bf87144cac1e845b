#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "collectors/sl2vl/sl2vl_dump.h"
#include "exporter/commands/command_output.h"
#include "exporter/commands/commands.h"
#include "exporter/logging/passed_over_ports.h"
#include "exporter/settings/load.h"
#include "fabric/discovery/child_discoverer.h"
#include "fabric/input_error.h"
#include "fabric/mad/umad_transport.h"

namespace ibfabric {
namespace {

Topology discover_now(Discoverer& discoverer) {
  discoverer.start();
  std::optional<DiscoveryResult> result;
  while (!(result = discoverer.poll())) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  if (!result->problem.empty()) throw std::runtime_error(result->problem);
  if (result->topology.nodes.size() < 2) {
    throw std::runtime_error(
        "no other node answers: check the local port's cable, and the M_Key setting");
  }
  return std::move(result->topology);
}

int run_sl2vl(const CommandLine& command_line) {
  const Settings settings = load_settings(command_line);
  if (settings.mode == Mode::kHost) {
    throw InputError("sl2vl has to send SMPs, which mode host forbids; add --mode=fabric");
  }
  CommandOutput output(command_line);
  UmadTransport transport(settings.access);
  Pipeline pipeline(transport, settings.monitor.pipeline);
  if (const std::optional<std::string> problem = pipeline.open())
    throw std::runtime_error(*problem);
  log_passed_over_ports(transport.ports(), settings.access);
  ChildDiscoverer discoverer(transport, settings.discovery);
  const Topology topology = discover_now(discoverer);

  // Output can throw, which a task must not.
  std::string text;
  Task<std::string> dump = dump_sl2vl(pipeline, topology, settings.sl2vl_dump_smps_per_second,
                                      [&](std::string_view section) { text += section; });
  while (!dump.done()) {
    output(std::exchange(text, {}));
    pipeline.run_once(pipeline.now() + std::chrono::seconds(1));
  }
  output(text);
  if (const std::string problem = dump.result(); !problem.empty())
    throw std::runtime_error(problem);
  output.commit();
  return 0;
}

}  // namespace

Command sl2vl_command() {
  return {.name = "sl2vl",
          .help = "Print every SL-to-VL table, as opensm-sl2vl.dump does.",
          .flags = {kOutputFlag},
          .run = run_sl2vl};
}

}  // namespace ibfabric
