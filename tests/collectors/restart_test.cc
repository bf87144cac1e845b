#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

using Restart = MonitoredTree;

TEST_F(Restart, EventsWhileTheExporterIsDownAreCountedAfterwards) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  exporter.kill();
  fabric.add(host, kSymbolErrors, 7);
  // An hour at nearly line rate.
  constexpr std::uint64_t kWords = 3600 * 6'000'000'000;
  fabric.add(host, kTransmitWords, kWords);
  fabric.advance(1h);

  exporter.sweep(2);

  EXPECT_EQ(exporter.total(host, kSymbolErrors), 12);
  EXPECT_EQ(exporter.total(host, kTransmitWords), kWords);
}

TEST_F(Restart, ADownLinkKeepsItsPeerAndItsTotals) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  fabric.unplug(host);
  exporter.sweep(2);

  exporter.kill();
  exporter.sweep(2);

  EXPECT_EQ(is_up(host_uplink), 0);
  EXPECT_EQ(value("infiniband_port_info", host_uplink, {{"remote_node_name", "host2"}}), 1);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
}

TEST_F(Restart, ServesFromTheSavedTopologyWithoutWaitingForADiscovery) {
  exporter.sweep();
  exporter.kill();
  exporter.wire.discovery_time = 1min;
  const Instant start = fabric.now();

  EXPECT_EQ(total_after(host, kSymbolErrors, 5), 5);
  EXPECT_LT(fabric.now() - start, 5s);
}

TEST_F(Restart, SavedLidsAreVerifiedBeforeTheyAreBelieved) {
  fabric.add(tree.hosts[3], kTransmitWords, 1000);
  exporter.sweep();
  exporter.kill();
  fabric.swap_lids(host, tree.hosts[3]);
  exporter.wire.discovery_time = 1min;

  exporter.sweep(8);

  EXPECT_EQ(total_after(host, kTransmitWords, 1), 1);
}

TEST_F(Restart, AClearThatWasNeverSavedLowersNoTotal) {
  exporter.options.clear = ClearMode::kAlways;
  exporter.sweep();
  total_after(host, kSymbolErrors, 40'000);
  const std::string saved = exporter.state;
  total_after(host, kSymbolErrors, 20'000);
  exporter.kill();
  exporter.state = saved;

  EXPECT_EQ(total_after(host, kSymbolErrors, 3), 40'003);
}

TEST_F(Restart, WithoutStateTotalsStartFromZero) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 40'000);
  exporter.kill();
  exporter.state.clear();

  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 0);
}

TEST_F(Restart, StateSurvivesARunThatNeverReachedTheFabric) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  exporter.kill();
  exporter.wire.remove_device();
  exporter.sweep(3);
  exporter.kill();
  exporter.wire.restore_device();

  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 6);
}

TEST_F(Restart, AnOutageLongerThanTheRetentionKeepsThePortsThatAreStillThere) {
  exporter.options.retention = 1h;
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  exporter.kill();
  fabric.advance(3h);

  exporter.sweep(2);

  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
}

TEST_F(Restart, ReadTimesNeverGoBackWithTheWallClock) {
  fabric.set_rate(host, kTransmitWords, 1e9);
  PortRow last = *exporter.sweep(2).find(host);
  std::uint64_t last_total = *exporter.total(host, kTransmitWords);

  for (int sweep = 0; sweep < 20; ++sweep) {
    if (sweep == 0 || sweep == 8) fabric.step_wall_clock(-1min);
    if (sweep == 8) exporter.kill();
    const PortRow& row = *exporter.sweep().find(host);
    const std::uint64_t total = *exporter.total(host, kTransmitWords);

    ASSERT_GE(row.traffic_read, last.traffic_read) << sweep;
    ASSERT_TRUE(row.traffic_read > last.traffic_read || total == last_total) << sweep;
    last = row;
    last_total = total;
  }
}

// As after a downgrade: the file has a counter, a bank, a collector and a field that are not known.
TEST_F(Restart, WhatALaterReleaseAddedIsSkipped) {
  exporter.sweep();
  fabric.add(host, kReceiveErrors, 3);
  total_after(host, kSymbolErrors, 5);
  exporter.kill();
  const auto rename = [&](std::string_view known, std::string_view unknown) {
    exporter.state.replace(exporter.state.find(known), known.size(), unknown);
  };
  rename("receive_errors", "future_counter");
  rename("PortRcvDataSL", "PortFutureSLs");
  MessageWriter later(exporter.state);
  later.text(31, "news");
  later.message(5, [](MessageWriter& section) { section.text(1, "future_collector"); });

  exporter.sweep();
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 6);
  // And as after an upgrade: a counter that the file lacks starts from a baseline.
  EXPECT_EQ(exporter.total(host, kReceiveErrors), 0);
}

}  // namespace
}  // namespace ibfabric::model
