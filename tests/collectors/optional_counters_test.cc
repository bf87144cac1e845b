#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

using enum PerformanceAttribute;

class OptionalCounters : public MonitoredTree {
 protected:
  OptionalCounters() { exporter.wire.keeps_requests = true; }

  void add_to(PortKey port, std::string_view family, int index, std::uint64_t events) {
    fabric.add(port, static_cast<CounterId>(counter_named(family) + index), events);
  }

  void start_with(CollectorId collector) {
    exporter.options.collectors.set(collector);
    exporter.run_for(2min);
  }

  std::optional<double> total(const std::string& family, PortKey port, LabelValues labels = {}) {
    return value("infiniband_port_" + family + "_total", port, std::move(labels));
  }
};

TEST_F(OptionalCounters, AHealthyFabricPaysForNone) {
  exporter.run_for(10min);

  EXPECT_EQ(exporter.wire.load.count([](const Request& request) {
    return !request.mad.is_subnet() && !request.is(kClassPortInfo) && !request.is(kPortCounters) &&
           !request.is(kPortCountersExtended);
  }),
            0);
}

TEST_F(OptionalCounters, DetailsNameTheCauseOfErrorsAndDiscards) {
  const auto fail = [this](std::uint64_t times) {
    fabric.add(host_uplink, kReceiveErrors, times);
    add_to(host_uplink, "receive_error_details", 1, times);
    fabric.add(host_uplink, kTransmitDiscards, 2 * times);
    add_to(host_uplink, "transmit_discard_details", 3, 2 * times);
    exporter.sweep(3);
  };
  fail(10);

  fail(3);

  EXPECT_EQ(total("receive_error_details", host_uplink, {{"cause", "malformed_packet"}}), 3);
  EXPECT_EQ(total("receive_error_details", host_uplink, {{"cause", "local_physical"}}), 0);
  EXPECT_EQ(total("transmit_discard_details", host_uplink, {{"cause", "head_of_queue_lifetime"}}),
            6);
  EXPECT_EQ(requests_for(kPortRcvErrorDetails, host), 0);
}

TEST_F(OptionalCounters, DetailsCatchTheFirstErrorOfACleanPort) {
  exporter.sweep(2);
  fabric.add(host, kReceiveErrors, 4);
  add_to(host, "receive_error_details", 0, 4);

  exporter.sweep(3);

  EXPECT_EQ(total("receive_error_details", host, {{"cause", "local_physical"}}), 4);
}

TEST_F(OptionalCounters, ARejectedAttributeIsNotAskedForAgainAndCostsNoOtherCounter) {
  fabric.node(host.guid).unsupported = {kPortRcvErrorDetails};
  exporter.sweep();
  fabric.set_rate(host, kReceiveErrors, 1);

  exporter.sweep(15);

  EXPECT_EQ(requests_for(kPortRcvErrorDetails, host), 1);
  EXPECT_EQ(total("receive_error_details", host), std::nullopt);
  EXPECT_GT(exporter.total(host, kReceiveErrors), 200);
}

TEST_F(OptionalCounters, FecFollowsEachPortsOwnLayout) {
  fabric.port(leaf_uplink).fec_mode = 2;
  start_with(&kFecCollector);
  add_to(leaf_uplink, "fec_lane_corrected_symbols", 3, 11);
  add_to(leaf_uplink, "fec_uncorrectable_blocks", 0, 12);
  add_to(host_uplink, "fec_lane_corrected_blocks", 3, 13);
  add_to(host_uplink, "fec_sync_header_errors", 0, 14);

  exporter.run_for(2min);

  EXPECT_EQ(total("fec_lane_corrected_symbols", leaf_uplink, {{"lane", "3"}}), 11);
  EXPECT_EQ(total("fec_uncorrectable_blocks", leaf_uplink), 12);
  EXPECT_EQ(total("fec_lane_corrected_blocks", leaf_uplink), std::nullopt);
  EXPECT_EQ(total("fec_lane_corrected_blocks", host_uplink, {{"lane", "3"}}), 13);
  EXPECT_EQ(total("fec_sync_header_errors", host_uplink), 14);
  EXPECT_EQ(total("fec_uncorrectable_blocks", host_uplink), std::nullopt);
}

TEST_F(OptionalCounters, FecFollowsALinkThatRetrainsIntoTheOtherLayout) {
  start_with(&kFecCollector);
  fabric.flap(leaf_uplink);
  fabric.port(leaf_uplink).fec_mode = 2;
  exporter.run_for(2min);
  add_to(leaf_uplink, "fec_lane_corrected_symbols", 0, 11);

  exporter.run_for(2min);

  EXPECT_EQ(total("fec_lane_corrected_symbols", leaf_uplink, {{"lane", "0"}}), 11);
  EXPECT_EQ(total("fec_lane_corrected_blocks", leaf_uplink, {{"lane", "0"}}).value_or(0), 0);
}

TEST_F(OptionalCounters, LanesGiveWaitByVlDataBySlAndTheTick) {
  fabric.node(host.guid).tick = 31;
  start_with(&kLanesCollector);
  add_to(host, "vl_transmit_wait_ticks", 7, 100);
  add_to(host, "sl_transmit_bytes", 15, 200);
  add_to(host, "sl_receive_bytes", 0, 300);

  exporter.run_for(2min);

  EXPECT_EQ(total("vl_transmit_wait_ticks", host, {{"vl", "7"}}), 100);
  EXPECT_EQ(total("sl_transmit_bytes", host, {{"sl", "15"}}), 800);
  EXPECT_EQ(total("sl_receive_bytes", host, {{"sl", "0"}}), 1200);
  EXPECT_EQ(value("infiniband_port_wait_tick_code", host), 31);
  EXPECT_EQ(value("infiniband_port_wait_tick_code", host_uplink), 7);
  EXPECT_TRUE(sets().empty());
}

TEST_F(OptionalCounters, AFullLaneRegisterIsClearedAlone) {
  exporter.options.clear = ClearMode::kAlways;
  start_with(&kLanesCollector);

  for (int round = 0; round < 3; ++round) {
    add_to(host, "vl_transmit_wait_ticks", 2, 60'000);
    exporter.run_for(2min);
  }

  EXPECT_EQ(total("vl_transmit_wait_ticks", host, {{"vl", "2"}}), 180'000);
  for (const Request& set : sets()) EXPECT_EQ(selected_bits(set.mad), 1U << 2);
}

TEST_F(OptionalCounters, AnAttributeThatIsDroppedIsGivenUpAndCostsNoOther) {
  exporter.wire.tamper = [](const Request& request, Mad&) {
    return !request.is(kPortXmitDataSl) && !request.is(kPortSamplesControl);
  };
  start_with(&kLanesCollector);
  add_to(host, "vl_transmit_wait_ticks", 0, 100);

  exporter.run_for(10min);

  EXPECT_EQ(total("vl_transmit_wait_ticks", host, {{"vl", "0"}}), 100);
  EXPECT_EQ(total("sl_receive_bytes", host, {{"sl", "0"}}), 0);
  EXPECT_EQ(requests_for(kPortXmitDataSl, host), 3 * 3);
  EXPECT_EQ(requests_for(kPortSamplesControl, host), 3 * 3);
}

TEST_F(OptionalCounters, AnAttributeThatHasAnsweredIsNeverGivenUp) {
  start_with(&kLanesCollector);
  exporter.wire.tamper = [](const Request& request, Mad&) { return !request.is(kPortVlXmitWait); };
  exporter.run_for(5min);
  exporter.wire.tamper = nullptr;
  add_to(host, "vl_transmit_wait_ticks", 0, 100);

  exporter.run_for(2min);

  EXPECT_EQ(total("vl_transmit_wait_ticks", host, {{"vl", "0"}}), 100);
}

TEST_F(OptionalCounters, OneRefusalDoesNotEndAnAttributeThatHasAnswered) {
  start_with(&kLanesCollector);
  fabric.node(host.guid).unsupported = {kPortVlXmitWait};
  exporter.run_for(1min);
  fabric.node(host.guid).unsupported = {};
  add_to(host, "vl_transmit_wait_ticks", 0, 100);
  exporter.run_for(2min);
  EXPECT_EQ(total("vl_transmit_wait_ticks", host, {{"vl", "0"}}), 100);
}

TEST_F(OptionalCounters, AnAgentThatIgnoresThemDoesNotDelayTheSweep) {
  exporter.wire.tamper = [](const Request& request, Mad&) {
    return !request.is(kPortExtendedSpeeds) && !request.is(kPortVlXmitWait);
  };
  exporter.options.intervals[&kFecCollector] = exporter.options.intervals[&kLanesCollector] = 1s;
  exporter.options.collectors.set(&kFecCollector);
  start_with(&kLanesCollector);

  for (int sweep = 0; sweep < 10; ++sweep) {
    const MonitorStats& stats = exporter.sweep().stats;
    EXPECT_EQ(stats.ports_read, 16);
    EXPECT_LT(stats.last_sweep_duration, 100ms);
  }
}

TEST_F(OptionalCounters, ACollectorThatIsOffSendsAndShowsNothing) {
  exporter.options.collectors.set(&kExtendedCountersCollector, false);
  exporter.options.collectors.set(&kDetailsCollector, false);
  fabric.set_rate(host, kReceiveErrors, 1);

  exporter.sweep(4);

  EXPECT_EQ(total("transmit_bytes", host), std::nullopt);
  EXPECT_EQ(requests_for(kPortCountersExtended, host), 0);
  EXPECT_EQ(requests_for(kPortRcvErrorDetails, host), 0);
  EXPECT_GT(total("receive_errors", host), 0);
}

}  // namespace
}  // namespace ibfabric::model
