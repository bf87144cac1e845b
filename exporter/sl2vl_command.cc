#include "exporter/sl2vl_command.h"

#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "collectors/sl2vl/sl2vl_dump.h"
#include "fabric/discovery/child_discoverer.h"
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

}  // namespace

std::string print_sl2vl_tables(const Settings& settings, const Output& output) {
  UmadTransport transport(settings.access);
  Pipeline pipeline(transport, settings.monitor.pipeline);
  if (const std::optional<std::string> problem = pipeline.open())
    throw std::runtime_error(*problem);
  ChildDiscoverer discoverer(transport, settings.discovery);
  const Topology topology = discover_now(discoverer);

  // Output can throw, which a task must not.
  std::string text;
  Task<Sl2vlDumpResult> dump = dump_sl2vl(pipeline, topology, settings.sl2vl_dump_smps_per_second,
                                          [&](std::string_view section) { text += section; });
  while (true) {
    if (!text.empty()) output(std::exchange(text, {}));
    if (dump.done()) return dump.result().problem;
    pipeline.run_once(pipeline.now() + std::chrono::seconds(1));
  }
}

}  // namespace ibfabric
