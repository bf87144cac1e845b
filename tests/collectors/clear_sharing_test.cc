#include <set>

#include "tests/collectors/monitored_tree.h"
#include "tests/model/perf_manager.h"

namespace ibfabric::model {
namespace {

class ClearSharing : public MonitoredTree {
 protected:
  // One port refills in seconds, and one in minutes.
  void congest() {
    fabric.set_rate(host, kTransmitWait, 0x1p32 / 3);
    fabric.set_rate(tree.hosts[1], kSymbolErrors, 150);
  }

  void become_the_clearer() {
    congest();
    exporter.run_for(10min);
    ASSERT_EQ(exporter.role(), ClearRole::kExporter);
    exporter.wire.load = {};
  }
};

// Each seed has its own jitter, and its own phase against the other tool.
class ClearSharingBySeed : public ClearSharing, public testing::WithParamInterface<int> {
 protected:
  ClearSharingBySeed() {
    fabric.dice = Dice(GetParam());
    exporter.options.jitter_seed = GetParam();
  }
};
INSTANTIATE_TEST_SUITE_P(, ClearSharingBySeed, testing::Range(1, 7));

TEST_P(ClearSharingBySeed, AutoWaitsOutTheGrace) {
  fabric.add(host, kSymbolErrors, 60'000);

  exporter.run_for(200s);
  EXPECT_TRUE(sets().empty());
  EXPECT_EQ(exporter.role(), ClearRole::kUndecided);

  exporter.run_for(200s);
  EXPECT_EQ(sets().size(), 1);
}

TEST_P(ClearSharingBySeed, BesidePerfMgrNothingIsClearedForHours) {
  const PerfManager manager(fabric, fabric.dice.up_to(180s));
  fabric.node(tree.hosts[3].guid).agent = kOldAgent;
  fabric.set_rate(tree.hosts[3], kTransmitWords, 0x1p32 / 4);
  congest();
  fabric.every(11min, [this] {
    fabric.reboot(fabric.dice.pick(std::array{host.guid, tree.hosts[3].guid, tree.leaves[1]}),
                  fabric.dice.up_to(3min));
  });
  exporter.wire.faults.loss = 0.002;

  for (int hour = 0; hour < 4; ++hour) {
    exporter.run_for(1h + fabric.dice.up_to(3min));
    exporter.kill();
  }

  EXPECT_GT(manager.ports_cleared, 100);
  EXPECT_EQ(sets().size(), 0);
  EXPECT_EQ(exporter.role(), ClearRole::kOther);
}

TEST_P(ClearSharingBySeed, OneOfTwoReplicasClearsAndTheOtherTakesOverWhenItDies) {
  ModelExporter replica(fabric, tree.hosts[3]);
  replica.options.jitter_seed = GetParam() + 100;
  congest();
  run_together({&exporter, &replica}, 15min);
  exporter.wire.load = replica.wire.load = {};

  run_together({&exporter, &replica}, 20min);

  ModelExporter& standby = sets().empty() ? exporter : replica;
  ModelExporter& active = sets().empty() ? replica : exporter;
  EXPECT_EQ(standby.wire.load.sets.size(), 0);
  EXPECT_EQ(standby.role(), ClearRole::kOther);
  EXPECT_GT(active.wire.load.sets.size(), 300);

  active.kill();
  standby.run_for(12min);
  EXPECT_EQ(standby.role(), ClearRole::kExporter);
  EXPECT_FALSE(standby.wire.load.sets.empty());
}

TEST_P(ClearSharingBySeed, OfTwoReplicasThatBothRememberClearingOneStepsBack) {
  become_the_clearer();
  ModelExporter replica(fabric, tree.hosts[0]);
  replica.options.jitter_seed = GetParam() + 100;
  replica.state = exporter.state;
  exporter.run_for(fabric.dice.up_to(15s));
  run_together({&exporter, &replica}, 25min);
  exporter.wire.load = replica.wire.load = {};

  run_together({&exporter, &replica}, 10min);

  EXPECT_NE(sets().empty(), replica.wire.load.sets.empty());
}

TEST_F(ClearSharing, ReplicasThatStartTogetherComeForwardAtDifferentTimes) {
  std::set<Duration> waits;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    ModelExporter replica(fabric, tree.hosts[0]);
    replica.options.jitter_seed = seed;
    fabric.add(host, kSymbolErrors, 60'000);
    const Instant start = fabric.now();
    replica.run_for(5min);
    waits.insert(replica.wire.load.sets.at(0).time - start);
  }

  EXPECT_GT(*waits.rbegin() - *waits.begin(), 10s);
}

TEST_F(ClearSharing, AManagerThatNeverClearsLeavesTheJobToTheExporter) {
  const PerfManager manager(fabric, 1s, 180s, PerfManager::Clears::kNo);

  become_the_clearer();
}

TEST_F(ClearSharing, AutoTakesOverWhenPerfMgrStops) {
  PerfManager manager(fabric, 1s);
  congest();
  exporter.run_for(20min);
  ASSERT_EQ(exporter.role(), ClearRole::kOther);

  manager.running = false;
  exporter.run_for(12min);

  EXPECT_EQ(exporter.role(), ClearRole::kExporter);
}

TEST_F(ClearSharing, AutoStepsBackWhenPerfMgrStarts) {
  become_the_clearer();
  // It has to come by in a moment when a register is nearly full, so its phase must drift.
  const PerfManager manager(fabric, 1s, 180'137ms);
  exporter.run_for(2h);
  exporter.wire.load = {};

  exporter.run_for(1h);

  EXPECT_EQ(exporter.role(), ClearRole::kOther);
  EXPECT_EQ(sets().size(), 0);
}

// The manager would never come by in the moment between a burst and our clear.
TEST_P(ClearSharingBySeed, AManagerThatStartsLaterIsNoticedInAboutAnHour) {
  // Each burst comes just before a sweep.
  fabric.advance(14s);
  fabric.every(1min, [this] { fabric.add(host, kSymbolErrors, 50'000); });
  fabric.advance(1s);
  exporter.run_for(10min);
  ASSERT_EQ(exporter.role(), ClearRole::kExporter);
  const PerfManager manager(fabric, 20s);
  for (int restart = 0; restart < 7; ++restart) {
    exporter.run_for(10min);
    if (GetParam() % 2 == 0) exporter.kill();
  }
  exporter.wire.load = {};
  exporter.run_for(1h);
  EXPECT_EQ(sets().size(), 0);
}

TEST_F(ClearSharing, EarningTheRoleAgainLosesNothingIfARegisterFillsSlowly) {
  fabric.set_rate(tree.hosts[1], kSymbolErrors, 65'535.0 / 1500);
  fabric.set_rate(tree.hosts[3], kReceiveErrors, 65'535.0 / 1100);
  become_the_clearer();
  fabric.set_rate(tree.hosts[1], kSymbolErrors, 65'535.0 / 1500);
  exporter.run_for(5min);
  exporter.on_result = [this](const SweepResult&) {
    ASSERT_EQ(exporter.samples().find("infiniband_port_register_saturated").size(), 0);
  };
  exporter.run_for(1h);
  EXPECT_EQ(exporter.role(), ClearRole::kExporter);
}

TEST_F(ClearSharing, NeglectOfAdaptersLicensesNoClearOnSwitches) {
  PerfManager manager(fabric, 1s);
  manager.ignores_adapters = true;
  fabric.node(host_uplink.guid).agent = kWideTrafficAgent;
  fabric.add(host, kSymbolErrors, 65'535);
  exporter.run_for(10min);
  EXPECT_EQ(fabric.narrow(host, kSymbolErrors), 0);
  fabric.set_rate(host_uplink, kSymbolErrors, 1000);
  exporter.run_for(30min);
  for (const Request& set : sets()) ASSERT_EQ(set.target, host);
}

TEST_F(ClearSharing, ARegisterThatRefillsTooFastToWatchIsNoEvidence) {
  const PerfManager manager(fabric, 1s);
  fabric.set_rate(host, kSymbolErrors, 1e9);
  exporter.run_for(10min);
  EXPECT_NE(exporter.role(), ClearRole::kExporter);
  fabric.set_rate(tree.hosts[1], kSymbolErrors, 1000);
  exporter.run_for(30min);
  // The one clear that showed how fast it is.
  ASSERT_EQ(sets().size(), 1);
  EXPECT_EQ(sets()[0].target, host);
}

TEST_F(ClearSharing, AlwaysNeverStepsBack) {
  exporter.options.clear = ClearMode::kAlways;
  const PerfManager manager(fabric, 1s);
  congest();
  exporter.run_for(1h);
  exporter.wire.load = {};

  exporter.run_for(1min);

  EXPECT_GT(sets().size(), 10);
}

TEST_F(ClearSharing, ARebootIsNotAnotherClearer) {
  fabric.add(host, kSymbolErrors, 60'000);
  exporter.sweep(2);

  fabric.reboot(host.guid, 2s);
  exporter.sweep(4);

  EXPECT_EQ(exporter.role(), ClearRole::kUndecided);
}

TEST_F(ClearSharing, AnOperatorsResetOfSmallCountsIsNotAnotherClearer) {
  become_the_clearer();
  total_after(tree.hosts[3], kReceiveErrors, 100);

  fabric.clear_all(tree.hosts[3]);
  exporter.sweep(3);

  EXPECT_EQ(exporter.role(), ClearRole::kExporter);
}

TEST_F(ClearSharing, AClearJustBeforeACrashIsNotAnotherClearer) {
  fabric.add(host, kSymbolErrors, 60'000);
  for (int step = 0; step < 3000 && sets().empty(); ++step) exporter.run_for(100ms);
  ASSERT_EQ(sets().size(), 1);

  exporter.kill();
  exporter.sweep(3);

  EXPECT_NE(exporter.role(), ClearRole::kOther);
}

TEST_F(ClearSharing, TheRoleSurvivesARestart) {
  become_the_clearer();

  for (int restart = 0; restart < 20; ++restart) {
    exporter.run_for(20s + fabric.dice.up_to(15s));
    exporter.kill();
    exporter.sweep(2);
    ASSERT_EQ(exporter.role(), ClearRole::kExporter);
  }
}

TEST_F(ClearSharing, WhatPerfMgrNeverClearsIsClearedBesideItAndProvesNothing) {
  const PerfManager manager(fabric, 1s);
  fabric.node(host.guid).agent = {.capabilities = 0x9200};
  fabric.set_rate(host, kQp1Dropped, 500);
  congest();

  exporter.run_for(1h);

  EXPECT_EQ(exporter.role(ClearScope::kPortCounters), ClearRole::kOther);
  EXPECT_EQ(exporter.role(ClearScope::kOthers), ClearRole::kExporter);
  ASSERT_FALSE(sets().empty());
  for (const Request& set : sets()) EXPECT_EQ(selected_bits(set.mad), 1U << 17);
}

}  // namespace
}  // namespace ibfabric::model
