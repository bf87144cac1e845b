#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

class FixedSource final : public CounterSource {
 public:
  explicit FixedSource(const ForeignTotals& totals) : totals_(totals) {}

  std::string read(const std::function<void(const ForeignTotals&)>& deliver) override {
    deliver(totals_);
    return "";
  }
  std::shared_ptr<const Report> report(UnixMillis /*now*/) const override { return nullptr; }

 private:
  const ForeignTotals& totals_;
};

class AnotherPollersTotals : public MonitoredTree {
 protected:
  AnotherPollersTotals() {
    totals.counters.set(kSymbolErrors).set(kTransmitWords);
    exporter.make_source = [this] { return std::make_unique<FixedSource>(totals); };
  }

  std::optional<std::uint64_t> total_once_it_reports(CounterId counter, std::uint64_t value) {
    totals.values[counter] = value;
    totals.read_time = totals.wait_read_time = fabric.wall_time();
    exporter.sweep();
    return exporter.total(totals.port, counter);
  }

  ForeignTotals totals{.port = host, .node_name = "as the poller names it", .epoch = 1};
};

TEST_F(AnotherPollersTotals, CountFromABaselineWithoutAnyPerformanceMad) {
  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 1000), 0);
  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 1005), 5);

  EXPECT_EQ(exporter.total(host, kReceiveErrors), std::nullopt);
  EXPECT_EQ(peer_of(host), host_uplink);
  EXPECT_EQ(exporter.wire.load.performance.sent, 0);
}

TEST_F(AnotherPollersTotals, CarryOnAcrossEitherSidesRestart) {
  total_once_it_reports(kSymbolErrors, 1000);
  exporter.kill();
  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 1005), 5);

  totals.epoch = 2;
  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 2000), 5);

  totals.epoch = 3;
  totals.epoch_starts_at_zero = true;
  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 2), 7);
}

TEST_F(AnotherPollersTotals, ImplyNoFalseRateWhenItsClockStepsBack) {
  Sample last;
  for (std::uint64_t sweep = 0; sweep < 20; ++sweep) {
    if (sweep == 4) fabric.step_wall_clock(-118s);
    total_once_it_reports(kTransmitWords, sweep * 15'000);
    const Sample next = exporter.samples().find("infiniband_port_transmit_bytes_total").at(0);
    if (sweep > 2) {
      ASSERT_LE(next.number() - last.number(),
                4.1 * static_cast<double>(next.read_time - last.read_time));
    }
    last = next;
  }
  EXPECT_GT(last.number(), 4 * 9 * 15'000);
}

TEST_F(AnotherPollersTotals, AreServedByOnceHoweverOldTheyAre) {
  exporter.wire.remove_device();
  totals.values[kSymbolErrors] = 5;
  totals.read_time = totals.wait_read_time = fabric.wall_time() - to_millis(30 * 24h);
  exporter.read_once();
  EXPECT_EQ(exporter.total(host, kSymbolErrors), 5);
}

TEST_F(AnotherPollersTotals, NeverAddWhatTheLinkCouldNotHaveCarried) {
  constexpr std::uint64_t kWeeksOfTraffic = 10'000'000'000'000'000;
  total_once_it_reports(kTransmitWords, kWeeksOfTraffic);

  EXPECT_EQ(total_once_it_reports(kTransmitWords, 2 * kWeeksOfTraffic), 0);
  EXPECT_EQ(total_once_it_reports(kTransmitWords, 2 * kWeeksOfTraffic + 9), 9);
}

TEST_F(AnotherPollersTotals, AreServedWithoutAnyAccessToTheFabric) {
  exporter.wire.remove_device();
  total_once_it_reports(kSymbolErrors, 1);

  EXPECT_EQ(total_once_it_reports(kSymbolErrors, 2), 1);
  EXPECT_TRUE(exporter.stats().fabric_up);
  EXPECT_EQ(exporter.snapshot().find(host)->node->name, totals.node_name);
}

TEST_F(AnotherPollersTotals, GiveWayToTheFabricsOwnWithNeitherAFallNorAJump) {
  fabric.add(host, kSymbolErrors, 40'000);
  total_once_it_reports(kSymbolErrors, 0);
  total_once_it_reports(kSymbolErrors, 5);
  exporter.kill();
  exporter.make_source = nullptr;

  EXPECT_EQ(total_after(host, kSymbolErrors, 0), 5);
  EXPECT_EQ(total_after(host, kSymbolErrors, 1), 6);
}

}  // namespace
}  // namespace ibfabric::model
