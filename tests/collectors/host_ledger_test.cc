#include "collectors/sysfs/host_ledger.h"

#include <gtest/gtest.h>

namespace ibfabric {
namespace {

constexpr std::uint64_t kTwoTo32 = std::uint64_t{1} << 32;

class HostLedgerTest : public testing::Test {
 protected:
  using Values = std::map<std::string, std::uint64_t>;

  DeviceReading device(const std::string& name, Guid guid, const Values& values) const {
    DeviceReading reading{.name = name, .guid = guid};
    for (const auto& [file, value] : values) {
      const bool is_port = file.starts_with("port_") || file == "symbol_error";
      reading.files.push_back({is_port ? CounterFolder::kPort : CounterFolder::kHardware, "1", file,
                               false, now, value, value});
    }
    return reading;
  }

  // One round of 15 s. Returns every total, device by device.
  std::vector<std::uint64_t> take(std::vector<DeviceReading> devices) {
    ledger.accumulate(devices);
    now += 15'000;
    std::vector<std::uint64_t> totals;
    for (const DeviceReading& reading : devices) {
      for (const FileReading& file : reading.files) totals.push_back(file.total);
    }
    return totals;
  }

  // Returns the total of the first file by name.
  std::uint64_t read(const Values& values) { return take({device("mlx5_0", 1, values)}).front(); }

  std::uint64_t play(const std::string& file, const std::vector<std::uint64_t>& values) {
    ledger = {};
    std::uint64_t total = 0;
    for (const std::uint64_t value : values) total = read({{file, value}});
    return total;
  }

  HostLedger ledger;
  UnixMillis now = 1'700'000'000'000;
};

TEST_F(HostLedgerTest, StartsAtZeroAndCountsOnAfterAClear) {
  EXPECT_EQ(play("symbol_error", {500}), 0U);
  EXPECT_EQ(play("symbol_error", {500, 65535, 65535, 3, 10}), 65045U);
}

TEST_F(HostLedgerTest, TakesAFallForAWrapOnlyWhenTheRatePredictsIt) {
  EXPECT_EQ(play("rx_write_requests", {kTwoTo32 - 1500, kTwoTo32 - 500, 400}), 1900U);
  EXPECT_EQ(play("rx_write_requests", {kTwoTo32 - 9000, kTwoTo32 - 8000, 400}), 1400U);
  EXPECT_EQ(play("rx_write_requests", {kTwoTo32 - 500, kTwoTo32 - 500, 400}), 400U);
}

TEST_F(HostLedgerTest, FollowsAWrapInsideASumOfCounterSets) {
  EXPECT_EQ(play("out_of_buffer", {kTwoTo32 + 8000, kTwoTo32 + 9000, 9900}), 1900U);
}

TEST_F(HostLedgerTest, NeverWrapsARegisterThatSticksOrIsWide) {
  for (const char* file : {"port_xmit_wait", "port_xmit_packets", "np_cnp_sent"}) {
    EXPECT_EQ(play(file, {kTwoTo32 - 1500, kTwoTo32 - 500, 400}), 1400U) << file;
  }
}

TEST_F(HostLedgerTest, TakesAFallWithASiblingForAReload) {
  read({{"out_of_buffer", kTwoTo32 - 1500}, {"port_xmit_data", 9000}});
  read({{"out_of_buffer", kTwoTo32 - 500}, {"port_xmit_data", 9000}});
  EXPECT_EQ(read({{"out_of_buffer", 400}, {"port_xmit_data", 20}}), 1400U);
}

TEST_F(HostLedgerTest, TakesAFallAfterTheDeviceWasAwayForAReload) {
  play("out_of_buffer", {kTwoTo32 - 1500, kTwoTo32 - 500});
  take({});
  EXPECT_EQ(read({{"out_of_buffer", 400}}), 1400U);
}

TEST_F(HostLedgerTest, SeesAWrapBesideAFabricManagersClear) {
  read({{"out_of_buffer", kTwoTo32 - 1500}, {"port_xmit_wait", 9000}});
  read({{"out_of_buffer", kTwoTo32 - 500}, {"port_xmit_wait", 9000}});
  EXPECT_EQ(read({{"out_of_buffer", 400}, {"port_xmit_wait", 20}}), 1900U);
}

TEST_F(HostLedgerTest, CountsNeitherGarbageNorTheWayBackFromIt) {
  constexpr std::uint64_t kGarbage = ~std::uint64_t{0} - 39;
  constexpr std::uint64_t kYearOfWords = 230'000'000'000'000;
  EXPECT_EQ(play("port_rcv_data", {1000, 1010, kGarbage, kGarbage, 1020, 1025}), 15U);
  EXPECT_EQ(play("port_rcv_data", {kYearOfWords, 0, kYearOfWords, kYearOfWords + 7}), 7U);
}

TEST_F(HostLedgerTest, CountsNoRiseThatTheRegisterCouldNotHold) {
  EXPECT_EQ(play("symbol_error", {5, 6, kTwoTo32 - 1, 6, 8}), 3U);
}

TEST_F(HostLedgerTest, LosesNoTrafficWhenTheWallClockStepsBack) {
  constexpr std::uint64_t kWords = 180'000'000'000;  // 15 s at nearly 400 Gb/s.
  read({{"port_xmit_data", 0}});
  now -= 120'000;
  DeviceReading later = device("mlx5_0", 1, {{"port_xmit_data", kWords}});
  later.files[0].instant += std::chrono::seconds(15);
  std::vector devices = {later};
  ledger.accumulate(devices);
  EXPECT_EQ(devices[0].files[0].total, kWords);
  EXPECT_NEAR(devices[0].files[0].time, now + 120'000, 310);
}

TEST_F(HostLedgerTest, KeepsTotalsWhenDevicesSwapNamesAcrossARestart) {
  take({device("mlx5_0", 1, {{"x", 100}}), device("mlx5_1", 2, {{"x", 500}})});
  take({device("mlx5_0", 1, {{"x", 101}}), device("mlx5_1", 2, {{"x", 520}})});
  ledger = HostLedger::decode(ledger.encode());
  EXPECT_EQ(take({device("mlx5_0", 2, {{"x", 530}}), device("mlx5_1", 1, {{"x", 102}})}),
            (std::vector<std::uint64_t>{30, 2}));
}

TEST_F(HostLedgerTest, KeepsDevicesApartThatShareAGuidOrHaveNone) {
  for (const Guid guid : {0, 1}) {
    ledger = {};
    take({device("b", guid, {{"x", 100}})});
    take({device("a", guid, {{"x", 900}}), device("b", guid, {{"x", 105}})});
    EXPECT_EQ(take({device("a", guid, {{"x", 901}}), device("b", guid, {{"x", 106}})}),
              (std::vector<std::uint64_t>{1, 6}));
  }
}

TEST_F(HostLedgerTest, RemembersAnAbsentDeviceUntilTheRetentionEnds) {
  play("x", {0, 7});
  const UnixMillis last_read = now - 15'000;
  take({});
  ledger.forget_unread_since(last_read);
  EXPECT_EQ(read({{"x", 2}}), 9U);
  ledger.forget_unread_since(now);
  EXPECT_EQ(ledger.encode(), HostLedger().encode());
}

}  // namespace
}  // namespace ibfabric
