// Devices and clocks that would make a total or a rate wrong, if they were believed.

#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

using enum PerformanceAttribute;

class FalseCounts : public MonitoredTree {
 protected:
  std::optional<double> saturated(PortKey port, const std::string& counter = "symbol_errors") {
    return value("infiniband_port_register_saturated", port, {{"counter", counter}});
  }
};

// The local port and the subnet manager keep their LIDs, so only the counters give it away.
TEST(MovedLids, AddNoTrafficThatNeverFlowed) {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    FabricModel fabric(seed);
    const Tree tree(fabric, {.leaves = 8, .hosts_per_leaf = 16});
    const std::vector moved(tree.hosts.begin() + 1, tree.hosts.end());
    for (const PortKey host : moved)
      fabric.add(host, kTransmitWords, fabric.dice.below(1ULL << 36));
    ModelExporter exporter(fabric, tree.hosts[0]);
    exporter.sweep(2);
    // Half of them come in the middle of the next sweep.
    exporter.run_for(seed % 2 == 0 ? 5s : 15s - exporter.stats().last_sweep_duration / 2);
    fabric.rotate_lids(moved);
    exporter.on_result = [&](const SweepResult&) {
      for (const PortKey host : moved) ASSERT_EQ(exporter.total(host, kTransmitWords), 0) << seed;
    };
    exporter.sweep(4);
    exporter.on_result = nullptr;
    for (const PortKey host : moved) fabric.add(host, kTransmitWords, 7);
    exporter.sweep();
    for (const PortKey host : moved) ASSERT_EQ(exporter.total(host, kTransmitWords), 7) << seed;
  }
}

TEST_F(FalseCounts, NodesThatKeepTheirLidsLoseNothingWhenOthersMove) {
  fabric.add(host, kTransmitWords, 1000);
  exporter.sweep(2);
  fabric.swap_lids(host, tree.hosts[3]);
  EXPECT_EQ(total_after(tree.hosts[1], kTransmitWords, 5), 5);
  EXPECT_EQ(exporter.total(tree.hosts[3], kTransmitWords), 0);
}

// The lie may be any one of the replies, from the very first, and the link may really be erring.
TEST(OneFalseReply, AddsNoError) {
  for (const std::uint64_t lie : {0xFFFF'FFFFULL, 5000ULL, 0ULL}) {
    for (int position = 0; position < 10; ++position) {
      FabricModel fabric;
      const Tree tree(fabric, {});
      const PortKey port{tree.leaves[1], 1};
      ModelExporter exporter(fabric, tree.hosts[0]);
      fabric.add(port, kSymbolErrors, 1000);
      exporter.wire.tamper = [&, seen = 0](const Request& request, Mad& reply) mutable {
        if (request.is(kPortCountersExtended) && request.target == port && seen++ == position) {
          reply.set(at_byte(72, 64), lie);
        }
        return true;
      };
      for (std::uint64_t sweep = 0; sweep < 8; ++sweep) {
        exporter.sweep();
        ASSERT_EQ(exporter.total(port, kSymbolErrors), 3 * sweep) << lie << " at " << position;
        fabric.add(port, kSymbolErrors, 3);
      }
    }
  }
}

TEST_F(FalseCounts, ATwinThatSticksWithItsNarrowRegisterHidesNothing) {
  exporter.options.clear = ClearMode::kAlways;
  fabric.node(host.guid).agent = kStickingTwinAgent;
  fabric.add(host, kSymbolErrors, 65'535);
  exporter.sweep(2);
  EXPECT_EQ(total_after(host, kSymbolErrors, 10), 10);
}

TEST_F(FalseCounts, ATwinThatIsFrozenHighHidesNothing) {
  exporter.options.clear = ClearMode::kAlways;
  fabric.node(host.guid).agent = kWideErrorsAgent;
  fabric.port(host).tally(kSymbolErrors).wide_garbage = 1'000'000;
  exporter.sweep(2);
  for (int round = 1; round <= 4; ++round) {
    EXPECT_EQ(total_after(host, kSymbolErrors, 50'000), round * 50'000);
  }
}

TEST_F(FalseCounts, AFullRegisterBesideATwinThatNeverMovedIsFlaggedUntilTheTwinCounts) {
  exporter.options.clear = ClearMode::kNever;
  fabric.node(host.guid).agent = kWideErrorsAgent;
  fabric.add(host, kSymbolErrors, 1'000'000);
  exporter.sweep(3);
  EXPECT_EQ(saturated(host), 1);
  EXPECT_EQ(total_after(host, kSymbolErrors, 4), 4);
  exporter.sweep(3);
  EXPECT_EQ(saturated(host), std::nullopt);
}

TEST_F(FalseCounts, OneDeadTwinPutsItsWholeSwitchOnTheNarrowRegisters) {
  fabric.node(host_uplink.guid).agent = kDeadTwinAgent;
  fabric.add(host_uplink, kSymbolErrors, 1);
  exporter.sweep(2);
  for (int round = 1; round <= 4; ++round) {
    EXPECT_EQ(total_after(leaf_uplink, kReceiveErrors, 2), 2 * round);
  }
}

TEST_F(FalseCounts, TheIntervalAfterTheFirstClearOfAStuckRegisterIsWhole) {
  exporter.options.clear = ClearMode::kAlways;
  fabric.set_rate(host, kTransmitWait, 0x1p32 / 2);
  fabric.advance(1min);
  exporter.sweep();
  const std::uint64_t before = fabric.truth(host, kTransmitWait);
  exporter.sweep();
  EXPECT_NEAR(*exporter.total(host, kTransmitWait), fabric.truth(host, kTransmitWait) - before,
              0x1p32 / 20);
}

TEST_F(FalseCounts, ARegisterThatWasFullWhenClearedIsFlaggedForAMinute) {
  exporter.options.clear = ClearMode::kAlways;
  exporter.sweep();
  total_after(host, kSymbolErrors, 60'000);
  EXPECT_EQ(saturated(host), std::nullopt);
  total_after(host, kSymbolErrors, 100'000);
  exporter.sweep(3);
  EXPECT_EQ(saturated(host), 1);
  exporter.sweep(2);
  EXPECT_EQ(saturated(host), std::nullopt);
}

TEST_F(FalseCounts, RatesStayTrueWhenTheWallClockStepsBack) {
  fabric.set_rate(host, kTransmitWords, 1e9);
  const auto sample = [this] {
    exporter.sweep();
    return exporter.samples().find("infiniband_port_transmit_bytes_total", labels_of(host)).at(0);
  };
  Sample last = sample();
  for (int sweep = 0; sweep < 600; ++sweep) {
    if (sweep == 2) fabric.step_wall_clock(-2min);
    if (sweep == 5) {
      exporter.kill();
      fabric.advance(10s);
    }
    const Sample next = sample();
    const double seconds = static_cast<double>(next.read_time - last.read_time) / 1000;
    ASSERT_NEAR((next.number() - last.number()) / seconds, 4e9, 0.03 * 4e9) << sweep;
    last = next;
  }
  EXPECT_NEAR(last.read_time, fabric.wall_time(), 100);
}

TEST_F(FalseCounts, AFecModeOfUnknownLayoutExportsNothing) {
  const auto fec_samples = [this] {
    exporter.run_for(2min);
    const Samples samples = exporter.samples();
    return std::ranges::count_if(samples.all(), [&](const Sample& sample) {
      return sample.name.starts_with("infiniband_port_fec_") &&
             std::ranges::includes(sample.labels, labels_of(leaf_uplink));
    });
  };
  exporter.options.collectors.set(&kFecCollector);
  for (const std::uint16_t mode : {3, 2, 8, 4, 12}) {
    fabric.port(leaf_uplink).fec_mode = mode;
    EXPECT_EQ(fec_samples(), mode == 2 || mode == 4 ? 17 : 0) << mode;
  }
}

}  // namespace
}  // namespace ibfabric::model
