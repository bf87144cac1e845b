// What the four collectors export and tell the verdicts, on the model.

#include <cmath>

#include "fabric/nvidia/requests.h"
#include "tests/nvidia/nvidia_tree.h"

namespace ibfabric::model {
namespace {

using NvidiaCollectors = NvidiaTree;

constexpr std::string_view kPhySymbolErrors = "infiniband_port_phy_symbol_errors_total";
constexpr std::string_view kBootTime = "infiniband_node_boot_time_seconds";

TEST_F(NvidiaCollectors, AFadingLinkIsNamedWithItsSerialNumberBeforeItsFirstReceiveError) {
  far_port().module.serial_number = "FADING1";
  fabric.device_port(host).module.serial_number = "FADING1";
  exporter.run_for(15min);
  ASSERT_EQ(faults(), Faults{});

  // It loses 6 dB in an hour. Raw errors rise tenfold every 12 minutes, until FEC is overrun.
  far_port().module.receive_dbm[2].set_rate(now(), -0.1 / 60);
  double raw_rate = 2e-9;
  while (raw_rate < 2e-3 && faults().empty()) {
    raw_rate *= std::pow(10, 1 / 12.0);
    far_port().corrected_bits.set_rate(now(), raw_rate * 425e9);
    if (raw_rate > 2.4e-4) fabric.add(host_uplink, counter_named("receive_errors"), 1);
    exporter.run_for(1min);
  }

  ASSERT_EQ(faults(), (Faults{{host_uplink, "bit_errors"}}));
  EXPECT_EQ(fabric.truth(host_uplink, counter_named("receive_errors")), 0U);
  const Verdicts& verdicts = *exporter.snapshot().verdicts;
  EXPECT_EQ(verdicts.serial_number(verdicts.faulty[0]->labels), "FADING1");

  exporter.run_for(20min);
  EXPECT_EQ(faults(), (Faults{{host_uplink, "bit_errors,optics"}}));
  exporter.kill();
  exporter.sweep();
  EXPECT_EQ(faults(), (Faults{{host_uplink, "bit_errors,optics"}})) << "a restart healed it";
}

TEST_F(NvidiaCollectors, OpticsAtTheirLimitDoNotFlicker) {
  const auto faults_at = [&](double dbm) {
    far_port().module.receive_dbm[0].set(now(), dbm);
    exporter.run_for(7min);
    return faults().size();
  };
  EXPECT_EQ(faults_at(-4.9), 0U);
  EXPECT_EQ(faults_at(-5.2), 1U);
  EXPECT_EQ(faults_at(-4.9), 1U);
  EXPECT_EQ(faults_at(-3), 0U);
}

TEST_F(NvidiaCollectors, ALinkThatIsDownOrTrainingHasNeitherFault) {
  for (const CollectorId id : kNvidiaCollectors) exporter.options.intervals[id] = 5s;
  exporter.on_result = [&](const SweepResult& result) {
    for (const auto& [port, names] : faults_in(*result.snapshot)) EXPECT_EQ(names, "down");
  };
  exporter.run_for(2min + 1s);
  fabric.power_off(host.guid);
  far_port().module.receive_dbm[0].set(now(), -40);
  far_port().symbol_errors.set(now(), 5000);
  exporter.run_for(3min);
  fabric.power_on(host.guid);
  far_port().symbol_errors.set(now(), 9000);
  exporter.run_for(10s);
  far_port().module.receive_dbm[0].set(now(), 0);
  exporter.run_for(10min);
  EXPECT_EQ(faults(), Faults{});
  EXPECT_EQ(value(kPhySymbolErrors, host_uplink), 9000);
}

TEST_F(NvidiaCollectors, TheReasonForADropIsToldAtOnceEvenInTheMiddleOfARound) {
  exporter.options.intervals[&kPhyCollector] = 10h;
  exporter.run_for(1min);
  for (const auto& [code, kind] :
       {std::pair{23, EventKind::kDownOnPurpose}, std::pair{2, EventKind::kDownReason}}) {
    far_port().down_blame = 1;
    far_port().down_reason = code;
    fabric.flap(host_uplink);
    exporter.sweep(3);
    ASSERT_EQ(events_of(kind).size(), 1U);
    EXPECT_EQ(events_of(kind)[0].port, host_uplink);
  }
  EXPECT_EQ(events_of(EventKind::kDownReason)[0].detail, "high_bit_error_rate (local side)");
  EXPECT_EQ(value("infiniband_port_last_down_info", host_uplink,
                  {{"reason", "high_bit_error_rate"}, {"side", "local"}}),
            1);
}

TEST_F(NvidiaCollectors, ANewSerialNumberIsARepairAlsoAcrossARestart) {
  exporter.run_for(6min);
  EXPECT_TRUE(events_of(EventKind::kCableReplaced).empty());
  far_port().module.serial_number = "SECOND";
  fabric.flap(host_uplink);
  exporter.sweep(3);
  EXPECT_EQ(events_of(EventKind::kCableReplaced).size(), 1U);
  exporter.kill();
  far_port().module.serial_number = "THIRD";
  exporter.run_for(11min);
  ASSERT_EQ(events_of(EventKind::kCableReplaced).size(), 2U);
  EXPECT_EQ(events_of(EventKind::kCableReplaced)[1].detail, "THIRD replaces SECOND");
}

TEST_F(NvidiaCollectors, TheBootTimeMovesOnlyWithARestart) {
  exporter.run_for(6min);
  const std::optional<double> first = of_node(kBootTime, host.guid);
  ASSERT_TRUE(first);
  exporter.run_for(20min);
  EXPECT_EQ(of_node(kBootTime, host.guid), first);
  fabric.step_wall_clock(1h);
  exporter.run_for(10min);
  EXPECT_TRUE(events_of(EventKind::kRestarted).empty());

  fabric.reboot(host.guid, 1min);
  const auto booted = static_cast<double>(fabric.wall_time() + 60'000);
  exporter.run_for(2min + 30s);
  EXPECT_NEAR(of_node(kBootTime, host.guid).value_or(0), booted / 1000, 2);
  EXPECT_TRUE(std::ranges::any_of(events_of(EventKind::kRestarted), [&](const FabricEvent& event) {
    return event.port == host && std::abs(static_cast<double>(event.after) - booted) < 2000;
  }));
}

TEST_F(NvidiaCollectors, TotalsSurviveClearsWrapsRebootsAndRestarts) {
  nvidia_device::Port& port = fabric.device_port(host);
  port.symbol_errors.set(now(), 0x1p64L - 3);
  const auto total_at = [&](long double errors) {
    port.symbol_errors.set(now(), errors);
    exporter.run_for(11min);
    return value(kPhySymbolErrors, host);
  };
  EXPECT_EQ(total_at(0x1p64L - 3), 0);
  EXPECT_EQ(total_at(4), 7);
  port.clear_counters(now());
  EXPECT_EQ(total_at(10), 17);
  fabric.power_off(host.guid);
  fabric.power_on(host.guid);
  EXPECT_EQ(total_at(20), 37);
  exporter.kill();
  EXPECT_EQ(total_at(25), 42);
  port.cleared_at = now();  // The clock wraps alone.
  EXPECT_EQ(total_at(26), 43);
}

TEST_F(NvidiaCollectors, NoSingleFalseReplyAddsErrorsOrReplacesACable) {
  constexpr int kRegisterStart = 36;
  for (int seed = 0; seed < 150; ++seed) {
    nvidia_device::Port& port = fabric.device_port(host);
    port.symbol_errors.set(now(), 1000);
    port.effective_errors.set(now(), 2000);
    port.resent_codewords.set(now(), 3000);
    ModelExporter lied_to(fabric, tree.hosts[0]);
    lied_to.options.collectors = {};
    lied_to.options.sweep_interval = 1min;
    for (const CollectorId id : {&kPhyCollector, &kCablesCollector})
      lied_to.options.collectors.set(id);
    int replies_left = 1 + seed % 25;
    lied_to.wire.tamper = [&](const Request& request, Mad& reply) {
      if (!request.is_vendor() || request.target.guid != host.guid || --replies_left != 0)
        return true;
      for (std::size_t at = kRegisterStart + 8; at + 8 <= Mad::kSize; at += 4) {
        const std::array<std::uint32_t, 3> lies = {0, ~0U, 77};
        if (fabric.dice.chance(0.1)) {
          write_field(reply.bytes, at_byte(static_cast<int>(at), 32), lies[fabric.dice.below(3)]);
        }
      }
      return true;
    };
    lied_to.run_for(21min);
    ASSERT_LE(replies_left, 0);
    for (const char* name : {"symbol_errors", "effective_errors", "resent_codewords"}) {
      const std::string metric = "infiniband_port_phy_" + std::string(name) + "_total";
      ASSERT_EQ(lied_to.samples().value(metric, labels_of(host)).value_or(0), 0) << seed << name;
    }
    ASSERT_EQ(std::ranges::count(lied_to.events, EventKind::kCableReplaced, &FabricEvent::kind), 0);
  }
}

TEST_F(NvidiaCollectors, OnlyASupplyThatWasOnceGoodCanFail) {
  constexpr std::string_view kOk = "infiniband_node_power_supply_ok";
  const Guid leaf = host_uplink.guid;
  fabric.device(leaf).supplies[0].ok = false;
  exporter.run_for(2min);
  exporter.kill();
  fabric.device(leaf).supplies[1].ok = false;
  exporter.run_for(2min);
  EXPECT_EQ(of_node(kOk, leaf, {{"supply", "0"}}), std::nullopt);
  EXPECT_EQ(of_node(kOk, leaf, {{"supply", "1"}}), 0);
}

TEST_F(NvidiaCollectors, OnceShowsTheRegistersWithoutWaiting) {
  far_port().symbol_errors.set(now(), 1234);
  const Instant start = fabric.now();
  exporter.read_once();
  EXPECT_LT(fabric.now() - start, 5s);
  EXPECT_EQ(value(kPhySymbolErrors, host_uplink), 1234);
  EXPECT_EQ(value("infiniband_port_module_temperature_celsius", host), 55.5);
  EXPECT_EQ(of_node("infiniband_node_fan_ok", host_uplink.guid, {{"fan", "14"}}), 1);
  EXPECT_EQ(of_node("infiniband_node_firmware_info", host.guid, {{"version", "28.39.1002"}}), 1);
}

TEST_F(NvidiaCollectors, EachExportsAllItsFamiliesAlone) {
  far_port().down_reason = 2;
  for (const CollectorId id : kNvidiaCollectors) {
    EXPECT_FALSE(CollectorSet::defaults().has(id));
    ModelExporter alone(fabric, tree.hosts[0]);
    alone.options.collectors = {};
    alone.options.collectors.set(id);
    alone.run_for(6min);
    for (const MetricSpec& metric : metrics_of(id)) {
      EXPECT_FALSE(alone.samples().find(metric.name).empty()) << metric.name;
    }
  }
}

TEST_F(NvidiaCollectors, APortHas17SeriesWithOpticsAnd8WithCopper) {
  fabric.device_port(host).module.cable = nvidia_device::Cable::kCopper;
  fabric.device_port(host).down_reason = far_port().down_reason = 2;
  exporter.run_for(6min);
  const Samples samples = exporter.samples();
  const auto series_of = [&](PortKey port) {
    std::size_t count = 0;
    for (const CollectorId id : kNvidiaCollectors) {
      for (const MetricSpec& metric : metrics_of(id)) {
        count += samples.find(metric.name, labels_of(port)).size();
      }
    }
    return count;
  };
  EXPECT_EQ(series_of(host_uplink), 17U);
  EXPECT_EQ(series_of(host), 8U);
}

}  // namespace
}  // namespace ibfabric::model
