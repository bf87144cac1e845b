#include "exporter/commands/disabled_ports.h"

#include "fabric/mad/umad_transport.h"
#include "fabric/mad/workers.h"
#include "fabric/topology/routes.h"

namespace ibfabric {
namespace {

constexpr BitField kPortPhysicalState = at_byte(33, 4);
constexpr std::uint64_t kPhysicallyDisabled = 3;

Task<> ask_idle_ports(Pipeline& pipeline, const Routes& routes, const Node& node,
                      std::set<PortKey>& disabled) {
  const std::optional<Route> route = routes.to({node.guid, 0});
  for (PortNumber number = node.port_count; route && number != 0; --number) {
    const Port* port = node.find(number);
    if (port != nullptr && port->link.physically_up()) continue;
    const Mad request = Mad::subnet_get(SubnetAttribute::kPortInfo, number, *route);
    const Reply reply = co_await pipeline.request(kPermissiveLid, request, Priority::kSweep);
    if (reply.outcome == Outcome::kTimeout) break;
    if (reply.ok() && reply.mad.get(kPortPhysicalState) == kPhysicallyDisabled)
      disabled.insert({node.guid, number});
  }
}

}  // namespace

std::set<PortKey> find_disabled_ports(const Settings& settings, const Topology& topology,
                                      std::span<const Node* const> switches) {
  UmadTransport transport(settings.access);
  Pipeline pipeline(transport, settings.monitor.pipeline);
  std::set<PortKey> disabled;
  if (pipeline.open()) return disabled;
  const Routes routes(topology);
  const Job job = [&](std::size_t index) {
    return ask_idle_ports(pipeline, routes, *switches[index], disabled);
  };
  const auto workers = static_cast<std::size_t>(settings.monitor.pipeline.smp_window);
  const Task<> asking = run_jobs(switches.size(), workers, job);
  while (!asking.done()) pipeline.run_once(pipeline.now() + std::chrono::seconds(1));
  return disabled;
}

}  // namespace ibfabric
