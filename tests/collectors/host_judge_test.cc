#include "collectors/health/host_judge.h"

#include <gtest/gtest.h>

namespace ibfabric {
namespace {

class HostJudgeTest : public testing::Test {
 protected:
  static DeviceReading adapter(const std::string& name, Guid guid) {
    DeviceReading device{.name = name, .guid = guid};
    device.ports = {{"1", "active", "link_up", "InfiniBand", 50'000'000'000},
                    {"2", "down", "disabled", "InfiniBand"}};
    for (const char* file : {"symbol_error", "link_downed"})
      device.files.push_back({CounterFolder::kPort, "1", file});
    return device;
  }

  // Rounds of 15 s. Returns "device fault,fault" for each faulty port.
  std::string after(int rounds) {
    std::string faults;
    for (int round = 0; round < rounds; ++round) {
      now += 15'000;
      faults.clear();
      for (const HostPortVerdict& port :
           judge.judge(devices, {options, std::chrono::seconds(15), now})) {
        faults += (faults.empty() ? "" : "; ") + port.device + " " + port.history.fault_names();
      }
    }
    return faults;
  }

  void restart_after(UnixMillis downtime) {
    const std::string saved = judge.encode();
    judge = {};
    judge.decode(Message(saved));
    now += downtime;
  }

  HealthOptions options;
  HostJudge judge;
  std::vector<DeviceReading> devices = {adapter("mlx5_0", 1), adapter("mlx5_1", 2)};
  UnixMillis now = 1'700'000'000'000;
};

TEST_F(HostJudgeTest, APortThatWasNeverUpIsNoFault) { EXPECT_EQ(after(100), ""); }

TEST_F(HostJudgeTest, FindsErrorsAndFlapsAndKeepsThemUntilARepair) {
  after(1);
  devices[0].files[0].total = 500;
  EXPECT_EQ(after(2), "mlx5_0 errors");
  for (int drop = 0; drop < 3; ++drop) {
    ++devices[0].files[1].total;
    after(8);
  }
  restart_after(5000);
  EXPECT_EQ(after(1), "mlx5_0 flapping,errors");
  judge.mark_repaired("mlx5_0", "1", {options, std::chrono::seconds(15), now});
  EXPECT_EQ(after(1), "");
}

TEST_F(HostJudgeTest, FindsDeadSlowAndVanishedAdapters) {
  devices.push_back(adapter("mlx5_2", 3));
  devices.push_back(adapter("mlx5_3", 4));
  after(1);
  devices[0].ports[0].state = "down";
  devices[1].ports[0].bytes_per_second = 12'500'000'000;
  devices[2].stalled = true;
  devices.pop_back();
  EXPECT_EQ(after(1), "");
  EXPECT_EQ(after(3), "mlx5_0 down; mlx5_1 degraded; mlx5_2 peer_silent; mlx5_3 down");
  judge.forget("mlx5_3", "");
  EXPECT_EQ(after(1), "mlx5_0 down; mlx5_1 degraded; mlx5_2 peer_silent");
}

TEST_F(HostJudgeTest, FindsOldErrors) {
  devices[1].files[0].value = 44'375;
  devices[1].files[1].value = 55;
  EXPECT_EQ(after(1), "mlx5_1 old_errors");
}

TEST_F(HostJudgeTest, IsQuietThroughABootButNotIfAnAdapterFailsToReturn) {
  after(1);
  restart_after(300'000);
  const auto booted = std::exchange(devices, {});
  EXPECT_EQ(after(8), "");
  devices = {booted[0]};
  EXPECT_EQ(after(8), "");
  EXPECT_EQ(after(40), "mlx5_1 down");
}

TEST_F(HostJudgeTest, VirtualFunctionsComeAndGo) {
  devices[1].is_virtual = true;
  after(1);
  devices.pop_back();
  EXPECT_EQ(after(100), "");
}

}  // namespace
}  // namespace ibfabric
