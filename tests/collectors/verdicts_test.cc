#include "collectors/health/health_collector.h"
#include "collectors/links/expected_topology.h"
#include "tests/collectors/judged_fabric.h"

namespace ibfabric::model {
namespace {

class Verdict : public testing::Test, protected RailFabric {
 protected:
  explicit Verdict(int host_count = 4, int rails = 4) : RailFabric(host_count, rails) {
    exporter.on_result = [this](const SweepResult& result) {
      ever.merge(faults_in(*result.snapshot));
    };
  }

  Faults faults() const { return faults_in(exporter.snapshot()); }
  const LinkHistory& history(PortKey port) const {
    return exporter.snapshot().verdicts->find(exporter.snapshot(), port)->history;
  }
  std::size_t count(std::string_view family) const {
    return exporter.samples().find(family).size();
  }
  std::optional<double> links_of(const std::string& name, const std::string& state) const {
    return exporter.samples().value("infiniband_host_links", {{"host", name}, {"state", state}});
  }

  void expect_plan() {
    auto plan = std::make_shared<ExpectedTopology>();
    for (const PortKey port : fabric.cabled_ports()) {
      plan->nodes[port.guid] = {fabric.node(port.guid).type, fabric.node(port.guid).description};
      plan->links[port] = {fabric.port(port).cable};
    }
    exporter.options.expected_topology = plan;
    exporter.monitor().reconfigure(exporter.options);
  }

  // Only the switch counts the drops.
  void flap_with_errors(int times) {
    for (int i = 0; i < times; ++i) {
      fabric.add(end, kSymbolErrors, 500);
      drop_counted_by_switch(adapter);
      exporter.run_for(2min);
    }
  }

  ModelExporter exporter{fabric, head};
  Faults ever;  // The first that each link had.
  const PortKey adapter = hosts[1][0];
  const PortKey end = switch_end(adapter);
};

class SingleRail : public Verdict {
 protected:
  SingleRail() : Verdict(4, 1) {}
};

class ManyHosts : public Verdict {
 protected:
  ManyHosts() : Verdict(32, 4) {}
};

TEST_F(Verdict, OldErrorsStayAfterTheirRegistersAreClearedUntilARepair) {
  fabric.add(adapter, kSymbolErrors, 65'535);
  fabric.add(hosts[2][0], kSymbolErrors, 23'817);
  fabric.add(uplinks[0], kReceiveErrors, 1'400'000);
  for (const CounterId harmless :
       {kLinkDowned, kTransmitDiscards, counter_named("receive_switch_relay_errors")}) {
    fabric.add(switch_end(hosts[3][0]), harmless, 200);
  }
  exporter.run_for(20min);
  exporter.kill();
  exporter.run_for(1h);
  ASSERT_EQ(fabric.narrow(adapter, kSymbolErrors), 0);
  EXPECT_EQ(faults(), (Faults{{end, "old_errors"},
                              {switch_end(hosts[2][0]), "old_errors"},
                              {uplinks[0], "old_errors"}}));
  EXPECT_EQ(exporter.samples().value("infiniband_port_errors_found", labels_of(adapter)), 65'535);
  EXPECT_EQ(count("infiniband_port_errors_found"), 6);
  for (const EventKind kind : {EventKind::kErrorsFound, EventKind::kErrorsCleared}) {
    EXPECT_EQ(std::ranges::count_if(exporter.events,
                                    [&](const FabricEvent& event) {
                                      return event.kind == kind && event.port == adapter &&
                                             event.increase == 65'535;
                                    }),
              1);
  }

  exporter.monitor().mark_repaired(adapter);
  exporter.sweep();
  EXPECT_FALSE(faults().contains(end));
  EXPECT_EQ(count("infiniband_port_errors_found"), 6);
}

TEST_F(Verdict, DropsThatOnlyTheSwitchCountsAreFlapsAndHideNoErrors) {
  exporter.sweep();
  flap_with_errors(9);
  EXPECT_EQ(faults(), (Faults{{end, "flapping,errors"}}));
  EXPECT_EQ(history(end).counted_drops(), 9);
  EXPECT_EQ(history(end).faults()[1].detail, "4500 symbol errors at leaf0");
  EXPECT_EQ(exporter.samples().value(
                "infiniband_link_verdict",
                {{"fault", "flapping"}, {"faults", "flapping,errors"}, {"host", "gpu1"}}),
            1);
  EXPECT_EQ(links_of("gpu1", "faulty"), 1);
  EXPECT_EQ(links_of("gpu1", "healthy"), 3);
}

TEST_F(SingleRail, DropsPassForRebootsOnlyAFewTimes) {
  exporter.sweep();
  flap_with_errors(9);
  EXPECT_EQ(faults(), (Faults{{end, "flapping,errors"}}));
}

TEST_F(SingleRail, DropsThatBothEndsCountAreNoReboots) {
  exporter.sweep();
  for (int i = 0; i < 3; ++i) {
    fabric.flap(adapter);
    exporter.run_for(5min);
  }
  EXPECT_EQ(faults(), (Faults{{end, "flapping"}}));
}

TEST_F(SingleRail, RebootsAreQuiet) {
  exporter.sweep();
  for (int i = 0; i < 6; ++i) {
    fabric.add(adapter, kTransmitWords, 1000);
    exporter.sweep();
    reboot(1, 3min);
    exporter.run_for(20min);
  }
  EXPECT_EQ(ever, Faults());
}

TEST_F(Verdict, EvenRebootsAreNotExcusedWithoutLimit) {
  exporter.sweep();
  for (int i = 0; i < 60; ++i) {
    for (const PortKey each : hosts[1]) drop_counted_by_switch(each);
    exporter.run_for(2min);
  }
  EXPECT_EQ(faults().size(), 4);
}

TEST_F(Verdict, AFewErrorsAreNoFaultAndABurstIsOneWithinTwoSweeps) {
  exporter.sweep();
  fabric.add(uplinks[0], kReceiveErrors, 1);
  fabric.add(end, kSymbolErrors, 29);
  exporter.sweep(3);
  EXPECT_EQ(faults(), Faults());
  fabric.add(adapter, kReceiveErrors, 10);
  exporter.sweep(2);
  EXPECT_EQ(faults(), (Faults{{end, "errors"}}));
  EXPECT_EQ(history(end).faults()[0].detail,
            "29 symbol errors at leaf0, 10 receive errors at gpu1 mlx5_0");
  exporter.run_for(2h);
  EXPECT_EQ(faults(), Faults());
}

TEST_F(Verdict, ARepairStartsTheHistoryAnewAndKeepsTheTotals) {
  exporter.sweep();
  flap_with_errors(4);
  fabric.flap(adapter);
  exporter.monitor().mark_repaired(end);
  exporter.run_for(5min);
  EXPECT_EQ(faults(), Faults());
  EXPECT_EQ(exporter.total(end, kSymbolErrors), 2000);
  fabric.add(end, kSymbolErrors, 100);
  exporter.sweep(2);
  EXPECT_EQ(faults(), (Faults{{end, "errors"}}));
}

TEST_F(ManyHosts, ThatAreOffOrRebootAreRoutine) {
  exporter.sweep();
  for (std::size_t host = 0; host < hosts.size(); ++host) reboot(host, 1h);
  exporter.run_for(30min);
  EXPECT_EQ(count("infiniband_host_off"), 32);
  EXPECT_EQ(links_of("gpu7", "down"), 4);
  exporter.run_for(1h);
  EXPECT_EQ(count("infiniband_host_off"), 0);
  EXPECT_EQ(ever, Faults());
  // Those of the adapters that stop first may come a sweep before the host is seen to be off.
  EXPECT_GT(std::ranges::count(exporter.events, true, &FabricEvent::routine),
            0.9 * static_cast<double>(exporter.events.size()));
}

TEST_F(Verdict, OneLinkDownOnARunningHostIsAFaultWithinAMinuteAndUntilForgotten) {
  exporter.options.retention = 1h;
  exporter.sweep();
  fabric.unplug(adapter);
  fabric.unplug(uplinks[2]);
  exporter.run_for(1min);
  const Faults broken = {{end, "down"}, {uplinks[2], "down"}};
  EXPECT_EQ(faults(), broken);
  exporter.run_for(2h);
  exporter.kill();
  fabric.advance(3h);
  exporter.sweep(2);
  EXPECT_EQ(faults(), broken);

  for (const PortKey port : {adapter, uplinks[2], hosts[2][0]})
    exporter.monitor().forget_link(port);
  exporter.sweep();
  EXPECT_EQ(faults(), Faults());
  EXPECT_EQ(exporter.snapshot().find(end), nullptr);
  EXPECT_NE(exporter.snapshot().find(hosts[2][0]), nullptr);  // It is up.
}

TEST_F(Verdict, ALinkThatIsTakenOutOfThePlanIsForgotten) {
  expect_plan();
  exporter.sweep();
  fabric.unplug(adapter);
  exporter.run_for(2min);
  ASSERT_EQ(faults(), (Faults{{end, "down"}}));
  expect_plan();
  exporter.sweep(2);
  EXPECT_EQ(faults(), Faults());
  EXPECT_EQ(exporter.snapshot().find(adapter), nullptr);
}

TEST_F(Verdict, ThePlanShowsMiscabledAndMissingLinks) {
  expect_plan();
  const PortKey other_end = switch_end(hosts[2][0]);
  const PortKey empty_end = switch_end(hosts[3][1]);
  fabric.swap_cables(adapter, hosts[2][0]);
  fabric.unplug(hosts[3][1]);
  exporter.sweep(2);
  EXPECT_EQ(faults(),
            (Faults{{end, "miscabled"}, {other_end, "miscabled"}, {empty_end, "missing"}}));
  EXPECT_EQ(exporter.samples().value("infiniband_link_fault",
                                     {{"fault", "missing"}, {"remote_node_name", "gpu3 mlx5_1"}}),
            1);
}

TEST_F(Verdict, ADeadLeafIsOneFaultAndItsHostsShowALinkDown) {
  exporter.options.retention = 1h;
  exporter.sweep();
  fabric.power_off(leaves[0]);
  exporter.run_for(3h);
  EXPECT_EQ(exporter.samples().value("infiniband_switch_unreachable", {{"node_name", "leaf0"}}), 6);
  EXPECT_EQ(links_of("gpu1", "down"), 1);
  fabric.power_on(leaves[0]);
  exporter.run_for(20min);
  EXPECT_EQ(count("infiniband_switch_unreachable"), 0);
  EXPECT_EQ(ever, Faults());
}

TEST_F(SingleRail, HostsBehindADeadLeafAreNotOff) {
  exporter.sweep();
  fabric.power_off(leaves[0]);
  exporter.run_for(5min);
  EXPECT_EQ(count("infiniband_host_off"), 0);
  EXPECT_EQ(links_of("gpu1", "down"), 1);
}

TEST_F(Verdict, LastingWaitingAndDiscardsAreFaultsAndAMomentOfThemIsNot) {
  const auto for_a_while = [&](Duration time) {
    fabric.set_rate(end, kTransmitWait, 0.5 * 25e9 / 8);
    fabric.set_rate(uplinks[0], kTransmitDiscards, 5);
    exporter.run_for(time);
  };
  exporter.sweep();
  for_a_while(45s);
  EXPECT_EQ(ever, Faults());
  for_a_while(5min);
  EXPECT_EQ(faults(), (Faults{{end, "congested"}, {uplinks[0], "discards"}}));
  fabric.set_rate(end, kTransmitWait, 0);
  fabric.set_rate(uplinks[0], kTransmitDiscards, 0);
  exporter.run_for(16min);
  EXPECT_EQ(faults(), Faults());
}

TEST_F(Verdict, SlowSilentAndInactiveLinksAreFaults) {
  exporter.sweep();
  fabric.port(end).link.width = fabric.port(adapter).link.width = Width::k1x;
  fabric.flap(adapter);
  fabric.node(hosts[2][0].guid).hang();
  fabric.set_link_state(hosts[3][0], PortState::kInit);
  exporter.run_for(2min);
  EXPECT_EQ(faults(), (Faults{{end, "degraded"},
                              {switch_end(hosts[2][0]), "peer_silent"},
                              {switch_end(hosts[3][0]), "not_active"}}));
  EXPECT_EQ(history(end).faults()[0].detail, "1x instead of 4x");
}

TEST_F(Verdict, FaultsAndTheirStartTimesSurviveARestart) {
  exporter.sweep();
  flap_with_errors(4);
  fabric.set_rate(uplinks[0], kTransmitWait, 25e9 / 8);
  fabric.unplug(uplinks[1]);
  exporter.run_for(5min);
  const auto summary = [&] {
    std::vector<std::tuple<PortKey, Fault, UnixMillis, std::size_t>> all;
    for (const LinkVerdict* link : exporter.snapshot().verdicts->faulty) {
      for (const LinkFault& fault : link->history.faults())
        all.emplace_back(link->labels.key, fault.fault, fault.since, link->history.events().size());
    }
    return all;
  };
  const auto before = summary();
  ASSERT_EQ(before.size(), 4);
  exporter.kill();
  fabric.advance(1min);
  exporter.sweep();
  EXPECT_EQ(summary(), before);
}

TEST_F(Verdict, AReplacedAdapterAndAMovedCableAreQuiet) {
  exporter.sweep();
  fabric.add(end, kSymbolErrors, 1000);
  exporter.sweep(3);
  ASSERT_EQ(faults().size(), 1);
  fabric.unplug(adapter);
  fabric.add_host("gpu1 mlx5_0", end);
  fabric.unplug(hosts[2][1]);
  fabric.connect(hosts[2][1], {leaves[1], 8});
  exporter.monitor().discover_now();
  exporter.run_for(2min);
  EXPECT_EQ(faults(), Faults());
  EXPECT_EQ(links_of("gpu1", "healthy"), 4);
  EXPECT_EQ(links_of("gpu2", "healthy"), 4);
}

TEST_F(Verdict, TwoPollersAgree) {
  ModelExporter replica(fabric, hosts[0][0]);
  run_together({&exporter, &replica}, 1min);
  reboot(2, 2min);
  fabric.set_rate(end, kSymbolErrors, 400);
  run_together({&exporter, &replica}, 20min);
  EXPECT_EQ(faults(), (Faults{{end, "errors"}}));
  EXPECT_EQ(faults_in(replica.snapshot()), faults());
}

TEST_F(ManyHosts, AreRankedByHarm) {
  exporter.sweep();
  for (const auto& host : hosts) fabric.add(host[1], kReceiveErrors, 10);
  fabric.add(hosts[20][1], kReceiveErrors, 30'000);
  flap_with_errors(4);
  const auto& worst = exporter.snapshot().verdicts->faulty;
  ASSERT_EQ(worst.size(), 33);
  EXPECT_EQ(worst[0]->labels.key, end);
  EXPECT_EQ(worst[1]->labels.peer, hosts[20][1]);
}

TEST_F(ManyHosts, NeedUnderOneSeriesAPortAndAHealthyLinkNoHistory) {
  exporter.options.collectors = {};
  for (const CollectorId id : {&kHealthCollector, &kPortCountersCollector})
    exporter.options.collectors.set(id);
  exporter.run_for(5min);
  EXPECT_EQ(exporter.snapshot().verdicts->links.size(), 0);
  const Samples samples = exporter.samples();
  const auto is_health = [](const Sample& sample) {
    return std::ranges::count(metrics_of(&kHealthCollector), sample.name, &MetricSpec::name) != 0;
  };
  EXPECT_LT(std::ranges::count_if(samples.all(), is_health), exporter.snapshot().ports.size() / 2);
}

TEST_F(Verdict, AHistoryStaysSmallHoweverLongTheTroubleLasts) {
  exporter.options.clear = ClearMode::kAlways;
  exporter.sweep(2);
  const std::size_t healthy = exporter.state.size();
  for (const CounterId counter : {kSymbolErrors, kReceiveErrors, kTransmitDiscards, kLinkDowned})
    fabric.set_rate(end, counter, 0.2);
  exporter.run_for(6h);
  EXPECT_LT(exporter.state.size() - healthy, 8000);
}

// Known bad cables among reboots, switch restarts, reseated cables and restarts of the exporter.
TEST(VerdictHistories, NameEveryBadCableAndNoGoodOne) {
  for (std::uint64_t seed = 1; seed <= 40; ++seed) {
    RailFabric rails(6, 1 + static_cast<int>(seed % 3), seed);
    FabricModel& fabric = rails.fabric;
    Dice& dice = fabric.dice;
    ModelExporter exporter(fabric, rails.head);
    exporter.options.clear = ClearMode::kAlways;
    exporter.wire.faults.loss = 0.001;
    exporter.sweep();

    const PortKey erring = dice.pick(rails.hosts[0]);
    const PortKey flapping = dice.pick(rails.hosts[1]);
    const std::set bad = {rails.switch_end(erring), rails.switch_end(flapping)};
    fabric.set_rate(dice.chance(0.5) ? erring : rails.switch_end(erring),
                    dice.pick(std::array{kSymbolErrors, kReceiveErrors}), 0.05);
    fabric.every(2min + dice.up_to(8min), [&, both_count = dice.chance(0.5)] {
      both_count ? fabric.flap(flapping) : rails.drop_counted_by_switch(flapping);
    });
    for (const auto& host : rails.hosts) {
      for (const PortKey adapter : host) fabric.set_rate(adapter, kTransmitWords, 1e6);
    }
    exporter.on_result = [&](const SweepResult& result) {
      for (const auto& [port, names] : faults_in(*result.snapshot)) {
        ASSERT_TRUE(bad.contains(port))
            << "seed " << seed << ": " << names << " on " << fabric.node(port.guid).description
            << " port " << +port.port;
      }
    };
    std::vector<PortKey> unseated = rails.uplinks;
    for (int step = 0; step < 8; ++step) {
      const std::uint64_t what = dice.below(5);
      if (what <= 1) rails.reboot(dice.below(rails.hosts.size()), dice.up_to(5min));
      if (what == 2) fabric.reboot(dice.pick(rails.leaves), 1min + dice.up_to(3min));
      if (what == 3 && !unseated.empty()) {
        fabric.flap(unseated.back());
        fabric.add(unseated.back(), kSymbolErrors, 2000);
        unseated.pop_back();
      }
      exporter.run_for(dice.up_to(5min));
      if (what == 4) exporter.kill();
      exporter.run_for(20min);
    }
    EXPECT_EQ(faults_in(exporter.snapshot()).size(), bad.size()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ibfabric::model
