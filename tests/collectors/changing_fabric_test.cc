#include "fabric/subnet/connection.h"
#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

class ChangingFabric : public MonitoredTree {
 protected:
  void run_past_a_discovery() {
    exporter.run_for(exporter.options.discovery_interval);
    exporter.sweep(2);
  }

  long events_of(EventKind kind) const {
    return std::ranges::count(exporter.events, kind, &FabricEvent::kind);
  }
};

TEST_F(ChangingFabric, APulledAdapterCableReadsDownWithinTwoSweepsAndKeepsItsPeer) {
  exporter.sweep(2);

  fabric.unplug(host);
  exporter.sweep(2);

  EXPECT_EQ(is_up(host), 0);
  EXPECT_EQ(is_up(host_uplink), 0);
  EXPECT_EQ(peer_of(host_uplink), host);
  EXPECT_EQ(peer_of(host), host_uplink);
  EXPECT_EQ(exporter.total(host_uplink, kLinkDowned), 1);
  EXPECT_EQ(node_is_up(host.guid), 0);
  EXPECT_EQ(events_of(EventKind::kLinkDown), 1);
}

TEST_F(ChangingFabric, APulledAdapterCableIsFoundByTheSilenceAlone) {
  exporter.sweep(2);

  fabric.set_link_state(host, PortState::kDown);
  exporter.sweep(2);

  EXPECT_EQ(is_up(host_uplink), 0);
}

TEST_F(ChangingFabric, AnyPulledSwitchCableReadsDownWithinTwoSweepsWithoutADiscovery) {
  exporter.sweep(2);
  for (const PortKey end : {PortKey{tree.leaves[0], 3}, PortKey{tree.leaves[0], 4}, leaf_uplink}) {
    const PortKey far_end = fabric.port(end).cable;
    exporter.wire.load = {};

    fabric.unplug(end);
    exporter.sweep(2);

    EXPECT_EQ(is_up(end), 0);
    EXPECT_EQ(is_up(far_end), 0);
    EXPECT_EQ(exporter.stats().ports_failed, 0);
    EXPECT_EQ(exporter.samples().find("infiniband_port_explained").size(), 0);
    EXPECT_EQ(exporter.wire.load.discoveries, 0);
    fabric.connect(end, far_end);
    exporter.sweep(4);
    ASSERT_EQ(is_up(end), 1);
  }
}

TEST_F(ChangingFabric, ADownPortHasNoRateThoughItStillShowsAWidthAndSpeed) {
  exporter.sweep();

  fabric.unplug(host);
  exporter.sweep(2);

  EXPECT_EQ(value("infiniband_port_rate_bytes_per_second", host_uplink), std::nullopt);
  EXPECT_EQ(value("infiniband_port_rate_bytes_per_second", host), std::nullopt);
}

TEST_F(ChangingFabric, ALinkThatRetrainsSlowerShowsItsNewRate) {
  exporter.sweep();

  fabric.unplug(host);
  fabric.connect(host, host_uplink, {Width::k1x, Speed::kFdr10});
  exporter.sweep(2);

  for (const PortKey port : {host, host_uplink}) {
    EXPECT_EQ(value("infiniband_port_rate_bytes_per_second", port), 1.25e9);
  }
}

TEST_F(ChangingFabric, ARebootedHostComesBackWithItsTotalsAndItsNewName) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 500);

  fabric.reboot(host.guid, 2min);
  fabric.node(host.guid).description = "renamed";
  exporter.run_for(2min);
  exporter.sweep(3);

  EXPECT_EQ(is_up(host), 1);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 501);
  EXPECT_EQ(value("infiniband_port_info", host, {{"node_name", "renamed"}}), 1);
  EXPECT_EQ(events_of(EventKind::kLinkUp), 1);
}

TEST_F(ChangingFabric, SwappedCablesGetTheirNewPeersAndKeepTheirTotals) {
  const PortKey other = tree.hosts[1];
  const PortKey other_uplink = fabric.port(other).cable;
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);

  fabric.swap_cables(host, other);
  exporter.sweep(3);

  EXPECT_EQ(peer_of(host), other_uplink);
  EXPECT_EQ(peer_of(host_uplink), other);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
  EXPECT_GT(events_of(EventKind::kPeerChanged), 0);
}

TEST_F(ChangingFabric, AReplacedAdapterThatInheritsTheLidStartsItsOwnTotals) {
  exporter.sweep();
  const Lid lid = fabric.lid_of(host);

  fabric.unplug(host);
  const PortKey replacement = fabric.add_host("host2", host_uplink);
  fabric.set_lid(replacement, lid);
  fabric.add(replacement, kSymbolErrors, 77);
  exporter.sweep(4);

  EXPECT_EQ(peer_of(host_uplink), replacement);
  EXPECT_EQ(is_up(host_uplink), 1);
  EXPECT_NE(is_up(host), 1);
  EXPECT_EQ(exporter.total(replacement, kSymbolErrors), 0);
  EXPECT_EQ(exporter.total(host, kSymbolErrors).value_or(0), 0);
}

TEST_F(ChangingFabric, ANewHostAppearsWithTheNextDiscovery) {
  exporter.sweep();
  const PortKey added = fabric.add_host("new", free_port);

  run_past_a_discovery();

  EXPECT_EQ(total_after(added, kSymbolErrors, 2), 2);
}

TEST_F(ChangingFabric, ALinkWhoseFarEndNeverAnswersIsNamedAndDelaysNothing) {
  fabric.node(host.guid).hang();

  exporter.sweep(2);

  EXPECT_EQ(value("infiniband_port_peer_silent", host_uplink, {{"remote_guid", ""}}), 1);
  EXPECT_EQ(exporter.samples().find("infiniband_port_peer_silent").size(), 1);
  EXPECT_EQ(exporter.stats().ports_read, 15);
  EXPECT_LT(exporter.stats().last_sweep_duration, 1s);
}

TEST_F(ChangingFabric, AHostThatHangsStaysUpIsNamedAndIsReadAgainAfterwards) {
  exporter.sweep();

  fabric.node(host.guid).hang();
  run_past_a_discovery();

  EXPECT_EQ(is_up(host_uplink), 1);
  EXPECT_EQ(node_is_up(host.guid), 0);
  EXPECT_EQ(
      value("infiniband_port_peer_silent", host_uplink, {{"remote_guid", format_guid(host.guid)}}),
      1);

  fabric.node(host.guid).hang(false);
  exporter.sweep(2);

  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 1);
  EXPECT_EQ(value("infiniband_port_peer_silent", host_uplink), std::nullopt);
  EXPECT_EQ(events_of(EventKind::kNodeSilent), 1);
  EXPECT_EQ(events_of(EventKind::kNodeAnswers), 1);
}

TEST_F(ChangingFabric, ADeadSwitchExplainsWhatLiesBehindItUntilItReturns) {
  const LabelValues cause = {{"cause_guid", format_guid(tree.leaves[1])}};
  exporter.sweep();

  fabric.power_off(tree.leaves[1]);
  exporter.sweep(2);

  EXPECT_EQ(node_is_up(tree.leaves[1]), 0);
  EXPECT_EQ(is_up(host), 0);
  EXPECT_EQ(exporter.samples().find("infiniband_port_explained", cause).size(), 8);
  EXPECT_EQ(exporter.samples().find("infiniband_node_explained", cause).size(), 2);

  fabric.power_on(tree.leaves[1]);
  exporter.sweep(4);

  EXPECT_EQ(is_up(host), 1);
  EXPECT_EQ(exporter.stats().ports_read, 16);
  EXPECT_EQ(exporter.samples().find("infiniband_port_explained").size(), 0);
}

TEST_F(ChangingFabric, APartialDiscoveryDeletesNothingAndTakesNothingDown) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  const std::vector<std::function<void(bool)>> gaps = {
      [this](bool on) {
        fabric.port({tree.leaves[1], 0}).port_info_lost = on;
      },
      [this](bool on) { fabric.port(host_uplink).port_info_lost = on; },
      [this](bool on) { fabric.port(host).port_info_lost = on; },
      [this](bool on) { exporter.wire.faults.missed_by_discovery = on ? 1 : 0; },
      [this](bool on) { exporter.wire.discovery_problem = on ? "it crashed" : ""; }};

  for (std::size_t i = 0; i < gaps.size(); ++i) {
    gaps[i](true);
    run_past_a_discovery();

    SCOPED_TRACE(i);
    EXPECT_EQ(exporter.stats().ports_read, 16);
    EXPECT_EQ(is_up(host), 1);
    EXPECT_EQ(peer_of(host_uplink), host);
    EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
    gaps[i](false);
  }
  EXPECT_EQ(exporter.stats().discovery_problem, "it crashed");
}

TEST_F(ChangingFabric, SweepsGoOnDuringASlowDiscoveryWhoseOldNewsChangesNothing) {
  exporter.sweep();
  exporter.wire.discovery_time = 2min;
  while (exporter.wire.load.discoveries < 2) exporter.run_for(1s);

  fabric.unplug(host);
  exporter.sweep(2);

  for (int sweep = 0; sweep < 12; ++sweep) {
    exporter.sweep();
    ASSERT_EQ(is_up(host_uplink), 0) << sweep;
  }
  EXPECT_EQ(exporter.stats().skipped_sweeps, 0);
}

TEST_F(ChangingFabric, ALinkThatWaitsForTheSubnetManagerIsReadOnceActive) {
  const Lid lid = fabric.lid_of(host);
  fabric.set_link_state(host, PortState::kInit);
  fabric.set_lid(host, 0);
  exporter.sweep(2);
  EXPECT_EQ(is_up(host), 0);

  fabric.set_link_state(host, PortState::kActive);
  fabric.set_lid(host, lid);
  exporter.sweep(3);

  EXPECT_EQ(is_up(host), 1);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 1);
}

TEST_F(ChangingFabric, ANodeIsFollowedToItsNewLid) {
  exporter.sweep();

  fabric.set_lid(host, 500);
  fabric.set_lid(host_uplink, 501);
  exporter.sweep(3);

  EXPECT_EQ(exporter.stats().ports_read, 16);
}

TEST_F(ChangingFabric, TheLocalAdapterCanVanishAndReturn) {
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  fabric.after(15s - 500us, [this] { exporter.wire.remove_device(); });

  exporter.sweep(3);

  EXPECT_FALSE(exporter.stats().fabric_up);
  EXPECT_EQ(exporter.stats().problem, "no InfiniBand device");
  EXPECT_EQ(total_after(host, kSymbolErrors, 5), 5);

  exporter.wire.restore_device();
  exporter.sweep(2);

  EXPECT_TRUE(exporter.stats().fabric_up);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 10);
  EXPECT_EQ(events_of(EventKind::kLinkDown) + events_of(EventKind::kNodeSilent), 0);
}

TEST_F(ChangingFabric, APortThatRefusesEverySendIsTakenForVanished) {
  exporter.sweep();
  exporter.wire.faults.send_failure = 1;
  exporter.sweep();
  EXPECT_EQ(exporter.stats().problem, kDeviceLostProblem);

  exporter.wire.faults.send_failure = 0;
  exporter.sweep();
  EXPECT_TRUE(exporter.stats().fabric_up);
}

TEST_F(ChangingFabric, ANodeThatIgnoresOnlySmpsDoesNotFlap) {
  exporter.sweep();
  fabric.node(host_uplink.guid).subnet_silent = true;
  fabric.add(host_uplink, kSymbolErrors, 1);

  exporter.sweep(10);

  EXPECT_EQ(events_of(EventKind::kNodeSilent) + events_of(EventKind::kNodeAnswers), 0);
  EXPECT_EQ(exporter.samples().find("infiniband_node_unread").size(), 1);
}

TEST_F(ChangingFabric, OnePortThatNeverAnswersDoesNotHideItsSwitch) {
  exporter.sweep();
  exporter.wire.tamper = [this](const Request& request, Mad&) {
    return !request.is(PerformanceAttribute::kPortCountersExtended) ||
           request.target != host_uplink;
  };

  EXPECT_EQ(total_after(leaf_uplink, kSymbolErrors, 7), 7);
  EXPECT_EQ(exporter.stats().ports_failed, 1);
  EXPECT_EQ(node_is_up(host_uplink.guid), 1);
}

TEST_F(ChangingFabric, OneRefusalOfTheWideCountersIsNotBelieved) {
  exporter.sweep();
  exporter.wire.tamper = [this](const Request& request, Mad& reply) {
    constexpr std::uint8_t kAttributeUnsupported = 0x0C;
    if (request.is(PerformanceAttribute::kPortCountersExtended) && request.target == host_uplink) {
      reply.bytes[5] = kAttributeUnsupported;
    }
    return true;
  };
  exporter.sweep();
  exporter.wire.tamper = nullptr;

  constexpr std::uint64_t kBeyond32Bits = 10'000'000'000;
  EXPECT_EQ(total_after(host_uplink, kTransmitWords, kBeyond32Bits), kBeyond32Bits);
  EXPECT_EQ(total_after(leaf_uplink, kTransmitWords, kBeyond32Bits), kBeyond32Bits);
}

TEST_F(ChangingFabric, ThePollersOwnPulledCableIsNotBlamedOnTheFabric) {
  exporter.sweep();

  fabric.unplug(tree.hosts[0]);
  exporter.sweep(3);

  EXPECT_FALSE(exporter.stats().fabric_up);
  EXPECT_NE(is_up(host), 0);

  fabric.connect(tree.hosts[0], {tree.leaves[0], 1});
  EXPECT_EQ(exporter.sweep(2).stats.ports_read, 16);
}

TEST_F(ChangingFabric, AnAbsentPortIsForgottenAfterTheRetention) {
  exporter.options.retention = 1h;
  exporter.sweep();
  total_after(host, kSymbolErrors, 5);
  fabric.unplug(host);

  exporter.run_for(55min);
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);

  exporter.run_for(15min);
  EXPECT_EQ(exporter.snapshot().ports.size(), 14);
  EXPECT_EQ(node_is_up(host.guid), std::nullopt);

  fabric.connect(host, host_uplink);
  run_past_a_discovery();
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 0);
}

}  // namespace
}  // namespace ibfabric::model
