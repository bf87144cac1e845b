#include <set>

#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

using PortCounters = MonitoredTree;

std::string series_name(CounterId counter) {
  return "infiniband_port_" + std::string(counter_table()[counter].name) + "_total";
}

TEST_F(PortCounters, EachAgentYieldsExactlyTheCountersItHas) {
  const std::set<std::string_view> casts = {"unicast_transmit_packets", "unicast_receive_packets",
                                            "multicast_transmit_packets",
                                            "multicast_receive_packets"};
  const auto casts_and = [&](std::set<std::string_view> more) {
    more.insert(casts.begin(), casts.end());
    return more;
  };
  const std::vector<std::pair<Agent, std::set<std::string_view>>> lacking = {
      {kAgentWithoutWait, casts_and({"qp1_dropped", "transmit_wait_ticks"})},
      {kOldAgent, casts_and({"qp1_dropped"})},
      {kNoIetfAgent, casts_and({"qp1_dropped"})},
      {kWideTrafficAgent, {"qp1_dropped"}},
      {{.capabilities = 0x9200}, {}},
      {kWideErrorsAgent, {}},
      {kDeadTwinAgent, {}}};
  const Guid edge = fabric.add_switch("edge", 8);
  fabric.connect({edge, 8}, free_port);
  std::vector<PortKey> ports;
  ports.reserve(lacking.size());
  for (const auto& [agent, names] : lacking) {
    ports.push_back(fabric.add_host("h", {edge, static_cast<PortNumber>(ports.size() + 1)}, agent));
  }
  // Distinct, and small enough for the 4-bit registers.
  const auto events = [](CounterId id) { return id == 9 || id == 10 ? id - 8U : id + 20U; };
  exporter.sweep();
  for (const PortKey port : ports) {
    for (CounterId id = 0; id < kMainCounters; ++id) fabric.add(port, id, events(id));
  }

  exporter.sweep();

  const Samples samples = exporter.samples();
  for (std::size_t i = 0; i < ports.size(); ++i) {
    for (CounterId id = 0; id < kMainCounters; ++id) {
      const CounterRow& row = counter_table()[id];
      const int scale = row.name.ends_with("_bytes") ? 4 : 1;
      std::optional<double> expected;
      if (!lacking[i].second.contains(row.name)) expected = events(id) * scale;
      EXPECT_EQ(samples.value(series_name(id), labels_of(ports[i])), expected)
          << row.name << " of agent " << i;
    }
  }
}

TEST_F(PortCounters, DataIsFourBytesAWordAtEveryWidth) {
  const std::array<Width, 3> widths = {Width::k1x, Width::k2x, Width::k4x};
  for (std::size_t i = 0; i < widths.size(); ++i) {
    fabric.connect(tree.hosts[i], fabric.port(tree.hosts[i]).cable, {widths[i]});
  }
  exporter.sweep();
  for (const PortKey port : tree.hosts) fabric.add(port, kTransmitWords, 1000);

  exporter.sweep();

  for (const PortKey port : tree.hosts) EXPECT_EQ(value(series_name(kTransmitWords), port), 4000);
}

TEST_F(PortCounters, BothEndsAreReadAndZerosAreExported) {
  exporter.sweep();
  fabric.add(host_uplink, kTransmitPackets, 9);

  EXPECT_EQ(total_after(host, kSymbolErrors, 3), 3);
  EXPECT_EQ(value(series_name(kSymbolErrors), host_uplink), 0);
  EXPECT_EQ(value(series_name(kTransmitPackets), host_uplink), 9);
  EXPECT_EQ(exporter.samples().find(series_name(kLinkDowned)).size(), 16);
}

TEST_F(PortCounters, EachPortHasItsOwnRateAndAnUnknownSpeedLosesOnlyThat) {
  fabric.connect(host, host_uplink, {Width::k2x, Speed::kNdr});
  fabric.connect(tree.hosts[3], {tree.leaves[1], 2}, {Width::k4x, Speed::kUnknown});
  exporter.sweep();

  EXPECT_EQ(value("infiniband_port_rate_bytes_per_second", host_uplink), 25e9);
  EXPECT_EQ(value("infiniband_port_rate_bytes_per_second", {tree.leaves[1], 2}), std::nullopt);
  EXPECT_EQ(value("infiniband_port_info", tree.hosts[3], {{"speed", "unknown"}}), 1);
  EXPECT_EQ(total_after(tree.hosts[3], kTransmitWords, 300'000'000'000), 300'000'000'000);
}

TEST_F(PortCounters, EveryLinkedPortOfAWideSwitchIsExportedAndNoOther) {
  const Guid wide = fabric.add_switch("split ports", 81);
  fabric.connect({wide, 1}, free_port);
  const PortKey aggregation = fabric.add_host("Aggregation Node", {wide, 81});
  exporter.sweep();

  EXPECT_EQ(total_after({wide, 81}, kReceiveErrors, 2), 2);
  EXPECT_EQ(peer_of(aggregation), (PortKey{wide, 81}));
  EXPECT_EQ(exporter.samples().find("infiniband_port_up", {{"guid", format_guid(wide)}}).size(), 2);
}

TEST_F(PortCounters, EachPortOfAnAdapterOrRouterIsReadThroughItsOwnLid) {
  const Guid router = fabric.add_node(NodeType::kRouter, "router", 2, kWideTrafficAgent);
  fabric.connect({router, 1}, free_port);
  fabric.connect({router, 2}, {tree.leaves[0], 5});
  exporter.sweep();
  fabric.add({router, 1}, kSymbolErrors, 1);

  EXPECT_EQ(total_after({router, 2}, kSymbolErrors, 2), 2);
  EXPECT_EQ(exporter.total({router, 1}, kSymbolErrors), 1);
  EXPECT_EQ(value("infiniband_port_info", {router, 2}, {{"node_type", "router"}}), 1);
}

TEST_F(PortCounters, NodesThatShareADescriptionHaveDistinctSeriesAndWholeNames) {
  const std::string description(64, 'n');
  for (const PortKey port : tree.hosts) fabric.node(port.guid).description = description;
  exporter.sweep();

  const Samples samples = exporter.samples();
  std::set<std::pair<std::string, LabelValues>> series;
  for (const Sample& sample : samples.all()) series.emplace(sample.name, sample.labels);
  EXPECT_EQ(series.size(), samples.all().size());
  EXPECT_EQ(samples.find("infiniband_port_info", {{"node_name", description}}).size(), 4);
  EXPECT_EQ(samples.find("infiniband_link_info").size(), 8);
}

TEST_F(PortCounters, TheNameMapWinsAndCanChangeWhileRunning) {
  exporter.sweep();
  exporter.options.node_names = {{host.guid, "gpu-7"}};
  exporter.monitor().reconfigure(exporter.options);
  exporter.sweep();

  EXPECT_EQ(value("infiniband_port_info", host_uplink,
                  {{"node_name", "leaf1"}, {"remote_node_name", "gpu-7"}}),
            1);
}

TEST_F(PortCounters, ARedirectingAgentIsReadAndCleared) {
  fabric.node(host.guid).redirect_qp = 9;
  exporter.options.clear = ClearMode::kAlways;
  exporter.sweep();

  total_after(host, kSymbolErrors, 60'000);

  EXPECT_EQ(total_after(host, kSymbolErrors, 60'000), 120'000);
}

TEST_F(PortCounters, AnAgentThatRejectsTheExtendedCountersKeepsItsErrorCounters) {
  for (const Guid guid : {host.guid, host_uplink.guid}) {
    fabric.node(guid).unsupported = {PerformanceAttribute::kPortCountersExtended};
  }
  exporter.sweep(2);
  for (const PortKey port : {host, host_uplink}) {
    EXPECT_EQ(total_after(port, kSymbolErrors, 4), 4);
  }
  exporter.run_for(6min);
  for (const PortKey port : {host, host_uplink}) {
    EXPECT_EQ(total_after(port, kTransmitWords, 7), 7);
  }
}

TEST_F(PortCounters, AnExporterOnASwitchSeesTheWholeFabric) {
  ModelExporter on_switch(fabric, {tree.spines[0], 0});
  on_switch.sweep();
  fabric.add(host, kSymbolErrors, 1);

  EXPECT_EQ(on_switch.sweep().stats.ports_read, 16);
  EXPECT_EQ(on_switch.total(host, kSymbolErrors), 1);
}

TEST_F(PortCounters, OnceReportsTheRegistersThemselvesUnstampedAndClearsNothing) {
  fabric.add(host, kSymbolErrors, 100'000);
  fabric.add(host_uplink, kSymbolErrors, 100'000);
  fabric.add(host, kTransmitWords, (std::uint64_t{1} << 60) + 1);
  exporter.options.clear = ClearMode::kAlways;

  exporter.read_once();

  const Samples samples = exporter.samples();
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 65'535);
  EXPECT_EQ(exporter.total(host_uplink, kSymbolErrors), 100'000);
  EXPECT_EQ(samples.find(series_name(kTransmitWords), labels_of(host)).at(0).value,
            Value((std::uint64_t{1} << 62) + 4));
  EXPECT_TRUE(std::ranges::none_of(samples.all(), &Sample::read_time));
  EXPECT_TRUE(sets().empty());
}

TEST_F(PortCounters, OnceTellsWhyItCannotRead) {
  exporter.wire.remove_device();

  exporter.read_once();

  EXPECT_FALSE(exporter.stats().fabric_up);
  EXPECT_EQ(exporter.stats().problem, "no InfiniBand device");
}

}  // namespace
}  // namespace ibfabric::model
