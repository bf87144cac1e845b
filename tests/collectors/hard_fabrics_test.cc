// Fabrics that are newer, slower or more broken than ibsim's.

#include <gmock/gmock.h>

#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

using HardFabric = MonitoredTree;

TEST_F(HardFabric, NothingDependsOnALidRoutedSmp) {
  exporter.wire.drops_lid_routed_smps = true;
  exporter.options.clear = ClearMode::kAlways;
  exporter.options.collectors.set(&kFecCollector);
  exporter.options.collectors.set(&kSubnetManagerCollector);
  fabric.port(leaf_uplink).fec_mode = 2;
  EXPECT_EQ(exporter.sweep(2).stats.ports_read, 16);
  total_after(host, kSymbolErrors, 60'000);
  EXPECT_EQ(total_after(host, kSymbolErrors, 60'000), 120'000);
  EXPECT_EQ(node_is_up(leaf_uplink.guid), 1);
  EXPECT_EQ(value("infiniband_port_fec_corrected_blocks_total", leaf_uplink), 0);
  EXPECT_EQ(exporter.samples().value("infiniband_subnet_manager_masters"), 1);
  EXPECT_EQ(
      exporter.stats().mads.by_class[kSubnetClass].outcomes[static_cast<int>(Outcome::kTimeout)],
      0);
}

TEST_F(HardFabric, OnceChecksIdentitiesAndValuesAsTheDaemonDoes) {
  fabric.add(host, kSymbolErrors, 5);
  fabric.add(tree.hosts[3], kSymbolErrors, 9);
  fabric.after(20ms, [this] { fabric.swap_lids(host, tree.hosts[3]); });  // During the discovery.
  exporter.wire.tamper = [this, done = false](const Request& request, Mad& reply) mutable {
    if (request.is(PerformanceAttribute::kPortCounters) && request.target == tree.hosts[1] &&
        !std::exchange(done, true)) {
      reply.set(at_byte(4, 16), 777);
    }
    return true;
  };
  exporter.read_once();
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
  EXPECT_EQ(exporter.total(tree.hosts[3], kSymbolErrors), 9);
  EXPECT_EQ(exporter.total(tree.hosts[1], kSymbolErrors), 0);
}

TEST_F(HardFabric, ASwitchThatRelaysNoSmpsIsRoutedAround) {
  exporter.sweep();
  fabric.node(tree.spines[0]).subnet_silent = true;
  total_after(host, kSymbolErrors, 5);
  exporter.sweep(2);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
  EXPECT_EQ(node_is_up(host.guid), 1);
}

class Planes : public MonitoredTree {
 protected:
  Planes() {
    fabric.connect({adapter, 1}, free_port);
    fabric.connect({adapter, 2}, {tree.leaves[0], 5});
    fabric.set_lid({adapter, 2}, fabric.lid_of({adapter, 1}));
  }

  const Guid adapter = fabric.add_node(NodeType::kAdapter, "xdr", 2, kWideErrorsAgent);
};

TEST_F(Planes, ThatShareALidAreEachReadWithNoExtraDiscovery) {
  fabric.node(adapter).has_planes = true;
  exporter.sweep();
  fabric.add({adapter, 1}, kSymbolErrors, 1);
  EXPECT_EQ(total_after({adapter, 2}, kSymbolErrors, 2), 2);
  EXPECT_EQ(exporter.total({adapter, 1}, kSymbolErrors), 1);
  exporter.run_for(4min);
  EXPECT_EQ(exporter.wire.load.discoveries, 1);
}

TEST_F(Planes, ThatCannotBeToldApartAreNotGivenEachOthersCounts) {
  fabric.node(adapter).has_planes = true;
  exporter.wire.tamper = [this](const Request& request, Mad& reply) {
    if (!request.mad.is_subnet() && request.target.guid == adapter) reply.set(at_byte(1, 8), 0);
    return true;
  };
  exporter.run_for(4min);
  EXPECT_EQ(exporter.stats().ports_failed, 2);
  EXPECT_EQ(exporter.wire.load.discoveries, 1);
}

TEST_F(HardFabric, ALastingFaultCausesOnlyAnOccasionalDiscovery) {
  exporter.sweep();
  exporter.wire.discovery_problem = "it crashed";
  exporter.run_for(1h);
  EXPECT_LE(exporter.wire.load.discoveries, 18);

  ModelExporter newcomer(fabric, tree.hosts[1]);
  newcomer.wire.discovery_problem = "it crashed";
  newcomer.run_for(1h);
  EXPECT_LE(newcomer.wire.load.discoveries, 18);
}

TEST_F(HardFabric, AgentsThatTakeASecondAreReadAndDelayNoSweep) {
  fabric.node(host.guid).service_time = 1s;
  fabric.node(host_uplink.guid).service_time = 350ms;
  exporter.sweep(3);
  fabric.add(host, kSymbolErrors, 3);
  fabric.add(leaf_uplink, kSymbolErrors, 4);
  exporter.sweep(2);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 3);
  EXPECT_EQ(exporter.total(leaf_uplink, kSymbolErrors), 4);
  EXPECT_EQ(exporter.stats().skipped_sweeps, 0);
  EXPECT_EQ(std::ranges::count(exporter.events, EventKind::kNodeSilent, &FabricEvent::kind), 0);
}

TEST_F(HardFabric, OnceWaitsForSlowAgents) {
  fabric.node(host_uplink.guid).service_time = 1s;
  exporter.read_once();
  EXPECT_EQ(exporter.stats().ports_read, 16);
}

TEST_F(HardFabric, ANodeThatIsKnownToBeDeadCostsASweepNothing) {
  const Duration usual = exporter.sweep(2).stats.last_sweep_duration;
  fabric.node(host.guid).hang();
  EXPECT_LE(exporter.sweep(3).stats.last_sweep_duration, usual + 2ms);
}

TEST_F(HardFabric, AWrongPartitionIsOneProblemOfThePoller) {
  exporter.sweep();
  exporter.wire.in_partition = false;
  exporter.sweep(4);
  EXPECT_FALSE(exporter.stats().fabric_up);
  EXPECT_THAT(exporter.stats().problem, testing::HasSubstr("--fabric.p-key"));
  for (const Sample& node : exporter.samples().find("infiniband_node_up")) {
    EXPECT_EQ(node.number(), 1);
  }
  EXPECT_EQ(exporter.samples().find("infiniband_port_peer_silent").size(), 0);
  EXPECT_EQ(exporter.samples().find("infiniband_node_unread").size(), 0);
  EXPECT_EQ(exporter.events.size(), 0);

  exporter.wire.in_partition = true;
  EXPECT_TRUE(exporter.sweep().stats.fabric_up);
}

TEST_F(HardFabric, OnceNamesAWrongPartition) {
  exporter.wire.in_partition = false;
  exporter.read_once();
  EXPECT_THAT(exporter.stats().problem, testing::HasSubstr("--fabric.p-key"));
}

TEST_F(HardFabric, AMovedPKeyIsFollowed) {
  exporter.sweep();
  exporter.wire.move_p_key();
  fabric.add(host, kSymbolErrors, 5);
  exporter.sweep(3);
  EXPECT_TRUE(exporter.stats().fabric_up);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
}

TEST_F(HardFabric, ASwitchThatStillAnswersSmpsIsUnreadButNotUnreachable) {
  const Guid leaf = host_uplink.guid;
  const auto unread = [&] {
    return exporter.samples().value("infiniband_node_unread", {{"guid", format_guid(leaf)}});
  };
  exporter.sweep();
  fabric.node(leaf).performance_silent = true;
  for (int sweep = 0; sweep < 4; ++sweep) {
    exporter.sweep();
    EXPECT_EQ(node_is_up(leaf), 1);
    EXPECT_EQ(exporter.samples().find("infiniband_port_peer_silent").size(), 0);
  }
  EXPECT_EQ(unread(), 1);

  fabric.node(leaf).hang();
  exporter.sweep(3);
  EXPECT_EQ(node_is_up(leaf), 0);
  EXPECT_EQ(unread(), std::nullopt);
}

TEST_F(HardFabric, APulledUplinkReadsDownThoughLinkDownedIsStuck) {
  const PortKey far_end = fabric.port(leaf_uplink).cable;
  exporter.options.clear = ClearMode::kNever;
  for (const PortKey end : {leaf_uplink, far_end}) {
    fabric.node(end.guid).agent = kWideTrafficAgent;
    fabric.add(end, kLinkDowned, 255);
  }
  exporter.sweep(2);
  exporter.run_for(5s);
  fabric.unplug(leaf_uplink);
  exporter.sweep(2);
  EXPECT_EQ(is_up(leaf_uplink), 0);
  EXPECT_EQ(exporter.wire.load.discoveries, 1);
}

class Congestion : public testing::Test {
 protected:
  void congest(std::size_t leaves) {
    exporter.options.clear = ClearMode::kAlways;
    for (std::size_t i = 0; i < 32 * leaves; ++i) {
      fabric.set_rate(fabric.port(tree.hosts[i]).cable, kTransmitWait, 0x1p32);
    }
  }

  void expect_every_port_read_in_every_interval() {
    exporter.run_for(1min);
    int results = 0;
    exporter.on_result = [&](const SweepResult& result) {
      ++results;
      for (const PortRow& row : result.snapshot->ports) {
        ASSERT_LT(result.snapshot->time - row.last_read, 16'000) << row.node->name;
      }
    };
    exporter.run_for(150s);
    EXPECT_EQ(results, 10);
  }

  FabricModel fabric;
  Tree tree{fabric, {.leaves = 4, .hosts_per_leaf = 32, .switch_agent = kWideTrafficAgent}};
  ModelExporter exporter{fabric, tree.hosts[0]};
};

TEST_F(Congestion, OnASlowSwitchStarvesNoSweep) {
  congest(1);
  fabric.node(tree.leaves[0]).service_time = 10ms;
  expect_every_port_read_in_every_interval();
}

TEST_F(Congestion, UnderARateCapStarvesNoSweep) {
  congest(4);
  exporter.options.pipeline.max_per_second = 500;
  expect_every_port_read_in_every_interval();
}

TEST_F(Congestion, OnASlowSwitchLosesNoCountsElsewhere) {
  const PortKey elsewhere = tree.hosts.back();
  congest(1);
  fabric.node(tree.leaves[0]).service_time = 100ms;
  exporter.sweep(2);
  fabric.set_rate(elsewhere, kTransmitWait, 0x1p32 / 20);
  exporter.sweep(2);
  fabric.set_rate(elsewhere, kTransmitWait, 0x1p32 / 15);
  exporter.run_for(2min);
  fabric.set_rate(elsewhere, kTransmitWait, 0);
  exporter.sweep(2);
  EXPECT_GT(*exporter.total(elsewhere, kTransmitWait),
            0.99 * fabric.truth(elsewhere, kTransmitWait));
}

// The links go down without a word from LinkDowned, as they do on ibsim.
TEST(HalfAFabric, ThatIsCutOffReadsDownWithinTwoSweepsForLessThanADiscovery) {
  FabricModel fabric;
  const Tree tree(fabric, {.spines = 16, .leaves = 32, .hosts_per_leaf = 16});
  ModelExporter exporter(fabric, tree.hosts[0]);
  ASSERT_EQ(exporter.sweep(2).ports.size(), 2048);
  const Load& load = exporter.wire.load;
  const std::uint64_t whole_discovery = load.discovery_smps;
  exporter.wire.load = {};
  for (std::size_t leaf = 16; leaf < 32; ++leaf) {
    for (PortNumber port = 17; port <= 32; ++port) {
      fabric.set_link_state({tree.leaves[leaf], port}, PortState::kDown);
    }
  }
  const FabricSnapshot& snapshot = exporter.sweep(2);
  EXPECT_EQ(std::ranges::count_if(snapshot.ports,
                                  [](const PortRow& row) { return row.port->link.active(); }),
            1024);
  EXPECT_LT(load.subnet.sent + load.discovery_smps, whole_discovery);
  EXPECT_EQ(snapshot.stats.skipped_sweeps, 0);
}

}  // namespace
}  // namespace ibfabric::model
