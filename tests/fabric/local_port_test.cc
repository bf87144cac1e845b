#include "fabric/mad/local_port.h"

#include <gmock/gmock.h>

namespace ibfabric {
namespace {

using testing::AllOf;
using testing::HasSubstr;

LocalPort usable_port(const std::string& device, Guid guid, int number = 1) {
  return {device, number, guid, true, PortState::kActive, true, {0x7FFF, 0xFFFF}};
}

class ChoosingAPort : public testing::Test {
 protected:
  PortChoice choose(const AccessOptions& options = {}) { return choose_ports(ports, options); }

  std::vector<LocalPort> ports = {usable_port("mlx5_0", 0xA), usable_port("mlx5_1", 0xB)};
};

TEST_F(ChoosingAPort, PassesOverEthernet) {
  ports[0].is_infiniband = false;

  EXPECT_EQ(choose().problem, "");
  EXPECT_EQ(choose().subnet.device, "mlx5_1");
  EXPECT_EQ(choose().performance.device, "mlx5_1");
}

TEST_F(ChoosingAPort, TellsOfEachPortWhyItDoesNotServe) {
  ports.insert(ports.end(), {usable_port("mlx5_2", 0xC), usable_port("mlx5_3", 0xD),
                             usable_port("mlx5_4", 0xE)});
  ports[0].is_infiniband = false;
  ports[1].state = PortState::kDown;
  ports[2].state = PortState::kInit;
  ports[3].has_smi = false;
  ports[4].p_keys = {0x7FFF};

  EXPECT_THAT(choose().problem,
              AllOf(HasSubstr("mlx5_0 port 1 has an Ethernet"), HasSubstr("mlx5_1 port 1 is down"),
                    HasSubstr("mlx5_2 port 1 is up but not Active"),
                    HasSubstr("mlx5_3 port 1 cannot send subnet management"),
                    HasSubstr("mlx5_4 port 1 lacks P_Key 0xffff")));
}

TEST_F(ChoosingAPort, NeverStraysFromTheOneNamed) {
  ports.push_back(usable_port("mlx5_1", 0xC, 2));
  EXPECT_EQ(choose({.device = "mlx5_1", .port = 2}).performance.port_guid, 0xC);

  ports[0].state = PortState::kDown;
  EXPECT_THAT(choose({.device = "mlx5_0"}).problem, HasSubstr("is down"));
  EXPECT_THAT(choose({.device = "mlx4_0"}).problem, HasSubstr("this host has mlx5_0 port 1, "));
}

TEST_F(ChoosingAPort, GivesEachClassItsOwnHalfOfAnXdrAdapter) {
  ports[0].has_smi = false;
  ports.push_back(usable_port("smi0", 0xA));
  ports.back().p_keys.clear();

  for (const char* named : {"", "mlx5_0", "smi0"}) {
    const PortChoice choice = choose({.device = named});
    EXPECT_EQ(choice.subnet.device, "smi0") << choice.problem;
    EXPECT_EQ(choice.performance.device, "mlx5_0");
  }
}

TEST_F(ChoosingAPort, ListsTheOtherActivePortsButNotItsOwnOtherHalf) {
  ports[0].has_smi = false;
  ports.insert(ports.end(), {usable_port("smi0", 0xA), usable_port("mlx5_2", 0xC)});
  ports.back().state = PortState::kDown;
  EXPECT_EQ(choose().passed_over, "mlx5_1 port 1");
}

TEST_F(ChoosingAPort, TakesAnNvlinkBridgeOnlyByName) {
  ports[0].is_nvlink_bridge = true;
  EXPECT_EQ(choose().performance.device, "mlx5_1");
  EXPECT_EQ(choose({.device = "mlx5_0"}).performance.device, "mlx5_0");
}

TEST_F(ChoosingAPort, SaysSoWhenThereIsNoDevice) {
  EXPECT_THAT(choose_ports({}, {}).problem, HasSubstr("no InfiniBand device"));
}

}  // namespace
}  // namespace ibfabric
