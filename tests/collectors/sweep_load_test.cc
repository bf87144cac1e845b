#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

// As in a three-level tree, five switch ports for each adapter port.
TEST(SweepLoad, IsAtMostOneAndAQuarterPerformanceMadsAPort) {
  FabricModel fabric;
  const Tree tree(fabric, {.spines = 8, .leaves = 8, .hosts_per_leaf = 4});
  const std::vector<PortKey> ports = fabric.cabled_ports();
  ASSERT_EQ(ports.size(), 6 * tree.hosts.size());
  for (const PortKey port : ports) {
    fabric.set_rate(port, kTransmitWords, 3e9);
    fabric.set_rate(port, kTransmitWait, 1e4);
  }
  ModelExporter exporter(fabric, tree.hosts[0]);
  exporter.sweep(2);
  exporter.wire.load = {};

  exporter.sweep(64);

  const auto per_port = [&](const ClassLoad& load) {
    return static_cast<double>(load.sent) / 64 / static_cast<double>(ports.size());
  };
  RecordProperty("performance_mads_per_port",
                 std::to_string(per_port(exporter.wire.load.performance)));
  EXPECT_LE(per_port(exporter.wire.load.performance), 1.25);
  EXPECT_LE(exporter.wire.load.subnet.sent, 3 * 64);
}

class SilentNodes : public testing::Test {
 protected:
  FabricModel fabric;
  Tree tree{fabric, {.spines = 10, .leaves = 30, .hosts_per_leaf = 30}};
  ModelExporter exporter{fabric, tree.hosts[0]};
};

TEST_F(SilentNodes, WithATenthSilentTheOthersAreReadWithinTheInterval) {
  exporter.sweep();
  for (const auto* switches : {&tree.spines, &tree.leaves}) {
    for (std::size_t i = 5; i < switches->size(); i += 10) fabric.node((*switches)[i]).hang();
  }
  for (std::size_t i = 5; i < tree.hosts.size(); i += 10) fabric.node(tree.hosts[i].guid).hang();

  for (int sweep = 0; sweep < 4; ++sweep) {
    const FabricSnapshot& snapshot = exporter.sweep();

    EXPECT_LT(snapshot.stats.last_sweep_duration, 15s);
    EXPECT_EQ(snapshot.stats.skipped_sweeps, 0);
    for (const PortRow& row : snapshot.ports) {
      if (fabric.node(row.node->guid).performance_silent) continue;
      ASSERT_LT(snapshot.time - row.last_read, 15'000) << row.node->name << " in sweep " << sweep;
    }
  }
}

TEST_F(SilentNodes, AHungSwitchForfeitsItsSweepAndTheWindowsHold) {
  exporter.sweep();
  fabric.node(tree.leaves[3]).hang();
  exporter.wire.keeps_requests = true;

  exporter.sweep(4);

  const Load& load = exporter.wire.load;
  EXPECT_LE(load.count([this](const Request& request) {
    return !request.mad.is_subnet() && request.target.guid == tree.leaves[3];
  }),
            4 * 2 * 3);
  EXPECT_LE(load.performance.peak_in_flight, exporter.options.pipeline.window);
  EXPECT_LE(load.performance.peak_per_destination, 2);
  EXPECT_LE(load.subnet.peak_in_flight, exporter.options.pipeline.smp_window);
}

using Schedule = MonitoredTree;

TEST_F(Schedule, SweepsDoNotDrift) {
  const UnixMillis first = exporter.sweep(2).time;

  EXPECT_NEAR(exporter.sweep(1000).time - first, 1000 * 15'000, 10);
}

TEST_F(Schedule, ASweepThatOverrunsSkipsTheNextInsteadOfPilingUp) {
  exporter.options.sweep_interval = 1s;
  exporter.options.pipeline.max_per_second = 10;
  const MonitorStats before = exporter.sweep(3).stats;

  const MonitorStats& stats = exporter.sweep(10).stats;

  EXPECT_NEAR(10 + stats.skipped_sweeps - before.skipped_sweeps,
              (stats.last_sweep_time - before.last_sweep_time) / 1000.0, 2);
  EXPECT_EQ(stats.ports_read + stats.ports_late, 16);
}

TEST_F(Schedule, ASweepThatCannotEndInTimePublishesWhatItReadAndLeavesNoPortOut) {
  exporter.sweep(2);
  exporter.options.pipeline = {.window = 2, .max_per_second = 1};
  exporter.monitor().reconfigure(exporter.options);
  for (const PortKey port : fabric.cabled_ports()) fabric.add(port, kTransmitWords, 5);
  const Instant start = fabric.now();
  const MonitorStats& stats = exporter.sweep().stats;
  EXPECT_LT(fabric.now() - start, 15s + 20s);
  EXPECT_GT(stats.ports_late, 0);
  EXPECT_EQ(stats.ports_read + stats.ports_late, 16);
  EXPECT_EQ(stats.skipped_sweeps, 1);

  exporter.sweep(3);
  for (const PortKey port : fabric.cabled_ports())
    EXPECT_EQ(exporter.total(port, kTransmitWords), 5);
}

TEST_F(Schedule, NothingIsSentWhilePausedAndNothingIsLost) {
  exporter.options.clear = ClearMode::kAlways;
  fabric.set_rate(host, kTransmitWait, 0x1p32 / 3);
  exporter.sweep(3);
  exporter.monitor().set_paused(true);
  exporter.run_for(1ms);
  exporter.wire.load = {};
  fabric.add(host, kSymbolErrors, 5);

  exporter.sweep(30);

  const Load& load = exporter.wire.load;
  EXPECT_TRUE(exporter.stats().paused);
  EXPECT_EQ(load.performance.sent + load.subnet.sent + load.discoveries, 0);

  exporter.monitor().set_paused(false);
  exporter.sweep(2);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
}

TEST_F(Schedule, APauseCutsADiscoveryShortAndResumingRepeatsIt) {
  exporter.sweep();
  exporter.wire.discovery_time = 2min;
  exporter.run_for(5min + 10s);
  ASSERT_EQ(exporter.wire.load.discoveries, 2);

  exporter.monitor().set_paused(true);
  exporter.run_for(3min);
  EXPECT_EQ(exporter.stats().discoveries, 1);
  EXPECT_FALSE(exporter.wire.poll());

  exporter.monitor().set_paused(false);
  exporter.sweep(2);
  EXPECT_EQ(exporter.wire.load.discoveries, 3);
}

TEST_F(Schedule, ASweepCanBeAskedForAndTheIntervalChanged) {
  const UnixMillis first = exporter.sweep().time;
  exporter.monitor().sweep_now();
  EXPECT_LT(exporter.sweep().time - first, 1000);

  exporter.options.sweep_interval = 2s;
  exporter.monitor().reconfigure(exporter.options);
  EXPECT_LT(exporter.sweep(3).time - first, 7000);
}

}  // namespace
}  // namespace ibfabric::model
