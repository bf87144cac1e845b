#include "collectors/subnet_manager/subnet_manager_collector.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "collectors/collector.h"
#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kManagerInfo{
    "infiniband_subnet_manager_info",
    MetricType::kInfo,
    &kSubnetManagerCollector,
    "guid,port,node_name,state,priority",
    "A subnet manager that answers. Its state is master, standby, discovering or inactive.",
    Profiles::kBoth};
constexpr MetricSpec kMasterCount{
    "infiniband_subnet_manager_masters",
    MetricType::kGauge,
    &kSubnetManagerCollector,
    "",
    "Subnet managers that answer as master. A healthy subnet has one.",
    Profiles::kBoth};
constexpr MetricSpec kFailovers{"infiniband_subnet_manager_failovers_total",
                                MetricType::kCounter,
                                &kSubnetManagerCollector,
                                "",
                                "Times that another port has become master.",
                                Profiles::kBoth};

// By the value of SMInfo's SMState.
constexpr std::array<std::string_view, 5> kManagerStates = {"inactive", "discovering", "standby",
                                                            "master", "unknown"};
constexpr std::size_t kMasterState = 3;

struct Manager {
  Guid port_guid = 0;
  std::uint32_t activity = 0;
  unsigned priority = 0;
  std::size_t state = 0;
  PortKey port;  // Port 0 on a switch. Unknown until its node has been discovered.

  bool is_master() const { return state == kMasterState; }
};

// The reply also holds the SM_Key, which must go nowhere.
Manager decode_sm_info(const Mad& reply) {
  return {.port_guid = reply.get(at_byte(0, 64)),
          .activity = static_cast<std::uint32_t>(reply.get(at_byte(16, 32))),
          .priority = static_cast<unsigned>(reply.get(at_byte(20, 4))),
          .state = std::min<std::size_t>(reply.get(at_byte(20, 4, 4)), kManagerStates.size() - 1)};
}

// The ports that can hold a subnet manager, and pass the test: a switch counts once, as port 0.
template <class Test>
std::vector<PortKey> end_ports_where(const Topology& topology, Test test) {
  std::vector<PortKey> keys;
  for (const auto& [guid, node] : topology.nodes) {
    for (const Port& port : node.ports) {
      if (!port.link.physically_up() || !test(port)) continue;
      keys.push_back(node.end_port(port.number));
      if (node.is_switch()) break;
    }
  }
  return keys;
}

class SubnetManagerReport final : public Report {
 public:
  std::shared_ptr<const Topology> topology;
  std::optional<std::vector<Manager>> managers;  // Nothing while the subnet cannot be asked.
  std::uint64_t failovers = 0;

  void write(MetricSink& sink) const override {
    if (managers && sink.family(kManagerInfo)) {
      for (const Manager& manager : *managers) write_info(sink, manager);
    }
    if (managers && sink.family(kMasterCount)) {
      sink.sample(
          {}, static_cast<std::uint64_t>(std::ranges::count_if(*managers, &Manager::is_master)));
    }
    if (sink.family(kFailovers)) sink.sample({}, failovers);
  }

 private:
  void write_info(MetricSink& sink, const Manager& manager) const {
    const Node* node = topology->find(manager.port.guid);
    sink.sample({{"guid", format_guid(node != nullptr ? node->guid : manager.port_guid)},
                 {"port", node != nullptr ? std::to_string(manager.port.port) : ""},
                 {"node_name", node != nullptr ? node->name : ""},
                 {"state", kManagerStates[manager.state]},
                 {"priority", std::to_string(manager.priority)}},
                std::uint64_t{1});
  }
};

class SubnetManagerCollector final : public Collector {
 public:
  Task<bool> collect(Subnet& subnet, const MonitorOptions& /*options*/) override {
    Pipeline& pipeline = subnet.pipeline();
    const Mad port_info =
        Mad::subnet_get(SubnetAttribute::kPortInfo, subnet.topology().local.port, Route{});
    const Reply local = co_await pipeline.request(kPermissiveLid, port_info, Priority::kBackground);
    if (!local.ok() || !reaches_subnet(subnet.topology())) {
      managers_.reset();
      co_return false;
    }

    // Capabilities are as old as the last discovery, but the local port always knows its master.
    std::vector<Manager> found;
    const Lid master_lid = decode_end_port_info(local.mad.payload()).subnet_manager_lid;
    const std::vector<PortKey> candidates =
        end_ports_where(subnet.topology(), [&](const Port& port) {
          return port.capabilities.is_subnet_manager() || port.port_guid == master_.port_guid ||
                 (is_unicast(master_lid) && port.lid == master_lid);
        });
    for (const PortKey candidate : candidates) {
      const std::optional<Route> route = subnet.routes().to(candidate);
      if (!route) continue;
      const Mad request = Mad::subnet_get(SubnetAttribute::kSmInfo, 0, *route);
      const Reply reply = co_await pipeline.request(kPermissiveLid, request, Priority::kBackground);
      add(found, reply, subnet.topology());
    }
    follow_master(subnet, found);
    managers_ = std::move(found);
    co_return true;
  }

  void add_evidence(Evidence& evidence, const MonitorOptions& /*options*/) override {
    std::ranges::move(std::exchange(events_, {}), std::back_inserter(evidence.events));
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> /*events*/) override {
    auto report = std::make_shared<SubnetManagerReport>();
    report->topology = snapshot->topology;
    report->failovers = failovers_;
    if (snapshot->stats.fabric_up) report->managers = managers_;
    return report;
  }

  void save(MessageWriter& out) const override {
    out.numbers(failovers_, master_.port_guid, master_.activity);
  }

  void restore(const Message& in) override {
    failovers_ = in.number(1);
    master_ = {.port_guid = in.number(2), .activity = in.number<std::uint32_t>(3)};
  }

 private:
  // With its own link down, this host cannot tell whether there is a master.
  static bool reaches_subnet(const Topology& topology) {
    const Port* local = topology.find(topology.local);
    return local != nullptr ? local->link.physically_up() : topology.nodes.size() > 1;
  }

  static void add(std::vector<Manager>& found, const Reply& reply, const Topology& topology) {
    if (!reply.ok()) return;
    Manager manager = decode_sm_info(reply.mad);
    if (manager.port_guid == 0 ||
        std::ranges::count(found, manager.port_guid, &Manager::port_guid) > 0)
      return;
    const std::vector<PortKey> ports = end_ports_where(
        topology, [&](const Port& port) { return port.port_guid == manager.port_guid; });
    if (!ports.empty()) manager.port = ports.front();
    found.push_back(manager);
  }

  // Of two masters, the one already known stays, so that a split subnet is no string of failovers.
  void follow_master(Subnet& subnet, const std::vector<Manager>& found) {
    const Manager* master = nullptr;
    for (const Manager& manager : found) {
      if (!manager.is_master()) continue;
      if (master == nullptr || manager.port_guid == master_.port_guid) master = &manager;
    }
    if (master == nullptr) return;
    const Manager former = std::exchange(master_, *master);
    if (former.port_guid == 0) return;
    const bool is_another = former.port_guid != master_.port_guid;
    const bool has_restarted = master_.activity < former.activity;
    if (is_another || has_restarted) subnet.distrust_lids();
    if (!is_another) return;
    ++failovers_;
    events_.push_back(
        {.kind = EventKind::kFailover, .port = master_.port, .before = subnet.wall_time()});
  }

  std::optional<std::vector<Manager>> managers_;
  std::vector<FabricEvent> events_;
  Manager master_;  // The last one seen.
  std::uint64_t failovers_ = 0;
};

constexpr std::array kManagerSpecs = {kManagerInfo, kMasterCount, kFailovers};

}  // namespace

constinit const CollectorSpec kSubnetManagerCollector = {
    .name = "subnet_manager",
    .summary = "subnet managers and their failovers",
    .interval = std::chrono::seconds(15),
    .interval_help = "How often subnet managers are asked for their state.",
    .metrics = [] { return std::span<const MetricSpec>(kManagerSpecs); },
    .make = make_collector<SubnetManagerCollector>};

}  // namespace ibfabric
