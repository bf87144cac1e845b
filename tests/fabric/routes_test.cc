#include "fabric/topology/routes.h"

#include <gtest/gtest.h>

#include "tests/model/attachment.h"

namespace ibfabric {
namespace {

class RoutesTest : public testing::Test {
 protected:
  Routes routes_from(PortKey local) { return Routes(model::Attachment(fabric, local).walk()); }

  model::FabricModel fabric;
  model::Tree tree{fabric, {.spines = 2, .leaves = 3}};
};

TEST_F(RoutesTest, EveryRouteArrivesAtItsPort) {
  for (const PortKey local : {tree.hosts[0], PortKey{tree.spines[1], 0}}) {
    const Routes routes = routes_from(local);
    for (const PortKey port : fabric.cabled_ports()) {
      const std::optional<PortKey> arrival = fabric.route_directed(local, routes.to(port).value());

      ASSERT_EQ(arrival.value().guid, port.guid);
      EXPECT_TRUE(fabric.node(port.guid).is_switch() || arrival == port);
    }
  }
}

TEST_F(RoutesTest, RoutesAreShortest) {
  const Routes routes = routes_from(tree.hosts[0]);

  EXPECT_EQ(routes.to(tree.hosts[0]), Route{});
  EXPECT_EQ(routes.to({tree.leaves[0], 3}), Route{1});
  EXPECT_EQ(routes.to(tree.hosts[1]), (Route{1, 2}));
  EXPECT_EQ(routes.to(tree.hosts[5]).value().size(), 4);
  EXPECT_EQ(routes.exits_towards(tree.hosts[1]),
            (std::vector<PortKey>{tree.hosts[0], {tree.leaves[0], 2}}));
}

TEST_F(RoutesTest, GoAroundALinkThatIsDown) {
  Topology topology = model::Attachment(fabric, tree.hosts[0]).walk();
  topology.find(PortKey{tree.leaves[0], 3})->link.state = PortState::kDown;
  topology.find(PortKey{tree.spines[0], 1})->link.state = PortState::kDown;

  EXPECT_EQ(Routes(topology).to(tree.hosts[2]), (Route{1, 4, 2, 1}));
}

TEST_F(RoutesTest, UseALinkThatIsUpButNotActive) {
  fabric.set_link_state(tree.hosts[1], PortState::kInit);

  EXPECT_TRUE(routes_from(tree.hosts[0]).reaches(tree.hosts[1]));
}

TEST_F(RoutesTest, NeverLeadThroughAnAdapter) {
  const Guid bridge = fabric.add_node(NodeType::kAdapter, "two ports", 2, model::kOldAgent);
  const Guid island = fabric.add_switch("island", 2);
  fabric.connect({bridge, 1}, {tree.leaves[0], 5});
  fabric.connect({bridge, 2}, {island, 1});
  Topology topology = model::Attachment(fabric, tree.hosts[0]).walk();
  const Topology far_side = model::Attachment(fabric, {bridge, 2}).walk();
  topology.nodes[island] = far_side.nodes.at(island);
  topology.nodes[bridge].find_or_add(2) = *far_side.find(PortKey{bridge, 2});

  const Routes routes(topology);

  EXPECT_TRUE(routes.reaches({bridge, 1}));
  EXPECT_FALSE(routes.reaches({bridge, 2}));
  EXPECT_EQ(routes.to({island, 1}), std::nullopt);
}

TEST_F(RoutesTest, EndAtTheHopLimit) {
  std::vector<Guid> chain = {tree.leaves[0]};
  while (chain.size() < kMaxHops + 1) {
    const Guid next = fabric.add_switch("chain", 5);
    fabric.connect({chain.back(), 5}, {next, 1});
    chain.push_back(next);
  }

  const Routes routes = routes_from(tree.hosts[0]);

  EXPECT_EQ(routes.to({chain[kMaxHops - 1], 1}).value().size(), kMaxHops);
  EXPECT_EQ(routes.to({chain[kMaxHops], 1}), std::nullopt);
}

TEST(Routes, OfAnEmptyTopologyReachNothing) {
  EXPECT_EQ(Routes(Topology{}).to({1, 1}), std::nullopt);
}

}  // namespace
}  // namespace ibfabric
