#include "fabric/topology/host_pattern.h"

#include <gtest/gtest.h>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

TEST(HostPattern, TakesTheMachineFromUsualNamesAndNothingFromOthers) {
  const HostPattern usual;
  for (const char* name :
       {"gpu0002 mlx5_4", "gpu0002 HCA-1", "gpu0002 mlx5_0 ", "gpu0002 ibp24s0", "gpu0002"}) {
    EXPECT_EQ(usual.host_in(name), "gpu0002") << name;
  }
  for (const char* name : {"MT4129 ConnectX7   Mellanox Technologies", "localhost HCA-1",
                           "localhost.localdomain mlx5_0", "Mellanox Technologies Aggregation Node",
                           " mlx5_0", "mlx5_0", "", "a,b mlx5_0"}) {
    EXPECT_EQ(usual.host_in(name), "") << name;
  }
  EXPECT_EQ(HostPattern("/(n\\d+)/").host_in("rack3/n17/ib0"), "n17");
  EXPECT_THROW(HostPattern("("), InputError);
  EXPECT_THROW(HostPattern("no group"), InputError);
}

}  // namespace
}  // namespace ibfabric
