#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

class Clearing : public MonitoredTree {
 protected:
  void start(ClearMode mode) {
    exporter.options.clear = mode;
    exporter.sweep();
  }

  std::optional<double> saturated(PortKey port) const {
    return value("infiniband_port_register_saturated", port, {{"counter", "symbol_errors"}});
  }

  // The share of events that is missing, until the exporter has to earn its role again.
  double loss_when_filling_in(double seconds, CounterId counter) {
    start(ClearMode::kAuto);
    fabric.set_rate(host, counter, 0x1p32 / seconds);
    exporter.run_for(10min);
    EXPECT_EQ(exporter.role(), ClearRole::kExporter);
    const auto missing = [&] {
      exporter.sweep();
      return static_cast<double>(fabric.truth(host, counter) - *exporter.total(host, counter));
    };
    const double before = missing();
    exporter.run_for(45min);
    fabric.set_rate(host, counter, 0);
    return (missing() - before) / (2700 * 0x1p32 / seconds);
  }
};

TEST_F(Clearing, ARegisterDrivenPastItsLimitGivesTheExactSum) {
  start(ClearMode::kAlways);

  for (int round = 1; round <= 10; ++round) {
    EXPECT_EQ(total_after(host, kSymbolErrors, 50'000), round * 50'000);
  }
  EXPECT_EQ(clears_by(Clearer::kExporter), 10);
  EXPECT_EQ(clears_by(Clearer::kOther), 0);
}

TEST_F(Clearing, EachRegisterIsClearedByItsOwnBitAlone) {
  fabric.node(host.guid).agent = {.capabilities = 0x9000};
  start(ClearMode::kAlways);
  const std::span<const CounterId> counters = counters_in(Bank::kPortCounters);

  for (const CounterId full : counters) {
    fabric.clear_all(host);
    for (const CounterId id : counters) fabric.add(host, id, id == full ? narrow_limit(id) : 1);
    exporter.sweep(2);
    for (const CounterId id : counters) {
      ASSERT_EQ(fabric.narrow(host, id), id == full ? 0 : 1) << counter_table()[full].name;
    }
  }
}

TEST_F(Clearing, CountsThatAreNotNearOverflowStayForPerfquery) {
  start(ClearMode::kAlways);
  fabric.add(host, kLinkDowned, 100);
  fabric.add(host, kSymbolErrors, 30'000);

  exporter.run_for(1h);

  EXPECT_TRUE(sets().empty());
}

TEST_F(Clearing, SaturationShowsUntilTheRegisterIsCleared) {
  start(ClearMode::kAuto);
  EXPECT_EQ(total_after(host, kSymbolErrors, 100'000), 65'535);
  EXPECT_EQ(saturated(host), 1);

  exporter.sweep(40);

  EXPECT_EQ(saturated(host), std::nullopt);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 65'536);
  EXPECT_EQ(value("infiniband_port_register_clears_total", host, {{"cleared_by", "exporter"}}), 1);
}

TEST_F(Clearing, NeverSendsNoSet) {
  fabric.set_rate(host, kSymbolErrors, 10'000);
  start(ClearMode::kNever);

  exporter.run_for(1h);

  EXPECT_TRUE(sets().empty());
  EXPECT_EQ(saturated(host), 1);
  EXPECT_EQ(exporter.role(), ClearRole::kNever);
}

TEST_F(Clearing, ARegisterWithAWorkingTwinIsNeitherClearedNorSaturated) {
  fabric.node(host.guid).agent = kWideErrorsAgent;
  start(ClearMode::kAlways);

  for (const PortKey port : {host, host_uplink}) fabric.add(port, kSymbolErrors, 100'000);
  exporter.sweep(40);

  EXPECT_TRUE(sets().empty());
  for (const PortKey port : {host, host_uplink}) {
    EXPECT_EQ(exporter.total(port, kSymbolErrors), 100'000);
    EXPECT_EQ(saturated(port), std::nullopt);
  }
}

TEST_F(Clearing, ARegisterWithADeadTwinIsClearedAndCountsOn) {
  fabric.node(host_uplink.guid).agent = kDeadTwinAgent;
  fabric.add(host_uplink, kSymbolErrors, 65'535);
  start(ClearMode::kAlways);
  exporter.sweep();

  for (int round = 1; round <= 3; ++round) {
    EXPECT_EQ(total_after(host_uplink, kSymbolErrors, 50'000), round * 50'000);
  }
}

TEST_F(Clearing, NarrowTrafficBitsAreNeverSelectedBesideWideCounters) {
  fabric.node(host.guid).agent = kSharedStorageAgent;
  start(ClearMode::kAlways);
  fabric.set_rate(host, kTransmitWords, 5e9);
  fabric.set_rate(host, kSymbolErrors, 2000);

  exporter.run_for(10min);

  ASSERT_FALSE(sets().empty());
  for (const Request& set : sets()) EXPECT_EQ(selected_bits(set.mad), 1);
}

TEST_F(Clearing, RefusalsOfABootingSwitchNeverPutItOnItsNarrowTrafficRegisters) {
  const Guid leaf = host_uplink.guid;
  fabric.set_rate(host_uplink, kTransmitWords, 5e9);
  fabric.advance(1min);
  const auto boot = [&](std::set<PerformanceAttribute> refused) {
    fabric.node(leaf).unsupported = std::move(refused);
    exporter.sweep(2);
    fabric.node(leaf).unsupported = {};
    exporter.sweep(3);
    const std::uint64_t before = exporter.total(host_uplink, kTransmitWords).value_or(0);
    exporter.sweep();
    EXPECT_NEAR(*exporter.total(host_uplink, kTransmitWords) - before, 75e9, 1e9);
    EXPECT_EQ(sets().size(), 0);
  };
  exporter.options.clear = ClearMode::kAlways;
  using enum PerformanceAttribute;
  for (const auto& refused : {std::set{kClassPortInfo},
                              {kPortCountersExtended},
                              {kClassPortInfo, kPortCountersExtended}}) {
    // At first contact, after a silence, and after a restart of the exporter.
    exporter.kill();
    exporter.state.clear();
    boot(refused);
    fabric.node(leaf).hang();
    exporter.sweep(2);
    fabric.node(leaf).hang(false);
    boot(refused);
    exporter.kill();
    boot(refused);
  }
}

TEST_F(Clearing, OlderFirmwareIsBelievedOnceItHasLasted) {
  start(ClearMode::kAlways);
  fabric.reboot(host_uplink.guid, 1min);
  fabric.node(host_uplink.guid).agent = kOldAgent;
  exporter.run_for(10min);
  total_after(host_uplink, kTransmitWords, 4'000'000'000);
  EXPECT_EQ(total_after(host_uplink, kTransmitWords, 4'000'000'000), 8'000'000'000);
}

TEST_F(Clearing, FollowsAnIdentityCheckAndItsReadAtOnce) {
  start(ClearMode::kAlways);
  exporter.wire.keeps_requests = true;

  total_after(host, kTransmitWait, 4'000'000'000);

  std::vector<Request> seen = exporter.wire.load.requests;
  std::erase_if(seen, [this](const Request& request) { return request.target != host; });
  const auto set = std::ranges::find_if(seen, &Request::is_set);
  ASSERT_TRUE(set != seen.end() && set - seen.begin() >= 2);
  EXPECT_TRUE(set[-2].is(SubnetAttribute::kPortInfo));
  EXPECT_TRUE(set[-1].is(PerformanceAttribute::kPortCounters));
  EXPECT_EQ(set->time - set[-1].time, 2 * exporter.wire.latency);
}

TEST_F(Clearing, NeverReachesTheNodeThatInheritedALid) {
  const PortKey heir = tree.hosts[3];
  fabric.node(heir.guid).agent = kWideErrorsAgent;
  start(ClearMode::kAlways);
  fabric.set_lid(heir, fabric.lid_of(host));
  fabric.set_lid(host, 500);

  // A plausible rise, so only its identity gives the other node away.
  fabric.add(heir, kTransmitWait, 4'000'000'000);
  exporter.sweep(3);

  EXPECT_TRUE(sets().empty());
}

TEST_F(Clearing, ALostSetCountsNothingTwice) {
  start(ClearMode::kAlways);
  // An agent that is silent from the last read until after the Set.
  exporter.wire.tamper = [this, checks = 0](const Request& request, Mad&) mutable {
    if (request.target != host) return true;
    if (request.is(SubnetAttribute::kNodeInfo)) ++checks;
    if (checks == 2 && !request.mad.is_subnet()) {
      ++checks;
      fabric.node(host.guid).performance_silent = true;
      fabric.after(1ms, [this] { fabric.node(host.guid).performance_silent = false; });
    }
    return true;
  };

  total_after(host, kSymbolErrors, 60'000);
  exporter.sweep(3);

  EXPECT_EQ(sets().size(), 2);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 60'001);
}

TEST_F(Clearing, ASetWhoseReplyIsLostIsNotRepeatedOrTakenForAnothersClear) {
  exporter.wire.faults.lost_clear_reply = 1;
  start(ClearMode::kAuto);
  fabric.add(host, kSymbolErrors, 60'000);

  exporter.run_for(10min);

  EXPECT_EQ(sets().size(), 1);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 60'001);
  EXPECT_EQ(exporter.role(), ClearRole::kExporter);
}

TEST_F(Clearing, AnAgentThatIgnoresClearsIsNotFloodedOrOvercounted) {
  start(ClearMode::kAlways);
  exporter.wire.tamper = [this](const Request&, Mad&) {
    fabric.port(host).tally(kSymbolErrors).narrow_cleared_at = 0;
    return true;
  };
  fabric.add(host, kSymbolErrors, 60'000);

  exporter.sweep(20);

  EXPECT_EQ(exporter.total(host, kSymbolErrors), 60'000);
  EXPECT_LE(sets().size(), 12);
}

TEST_F(Clearing, AWaitCounterThatFillsInFiveSecondsLosesUnderATenthOfAPercent) {
  EXPECT_LT(loss_when_filling_in(5, kTransmitWait), 0.001);
}

TEST_F(Clearing, ANarrowDataCounterThatFillsInFourSecondsLosesUnderATenthOfAPercent) {
  fabric.node(host.guid).agent = kOldAgent;
  fabric.connect(host, host_uplink, {Width::k4x, Speed::kFdr10});

  EXPECT_LT(loss_when_filling_in(4, kTransmitWords), 0.001);
}

TEST_F(Clearing, ExtraReadsKeepToTheirBudgetAndEndWithTheCongestion) {
  exporter.options.extra_mads_per_second = 4;
  start(ClearMode::kAlways);
  for (const PortKey port : tree.hosts) fabric.set_rate(port, kTransmitWait, 0x1p32 / 2);
  exporter.sweep(4);
  const auto sent_between_sweeps = [this] {
    exporter.sweep();
    exporter.wire.load = {};
    exporter.run_for(14s);
    return exporter.wire.load.performance.sent + exporter.wire.load.subnet.sent;
  };

  const std::uint64_t congested = sent_between_sweeps();
  for (const PortKey port : tree.hosts) fabric.set_rate(port, kTransmitWait, 0);
  exporter.run_for(10min);

  EXPECT_GT(congested, 14 * 2);
  EXPECT_LE(congested, 16 * 4);
  EXPECT_EQ(sent_between_sweeps(), 0);
}

}  // namespace
}  // namespace ibfabric::model
