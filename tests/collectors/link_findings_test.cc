#include <fmt/format.h>
#include <gmock/gmock.h>

#include "collectors/links/findings_report.h"
#include "tests/model/model_exporter.h"

namespace ibfabric::model {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Two leaves under a spine. The plan is the fabric as it is built, with port 4 of each leaf free.
class LinkFindingsTest : public testing::Test {
 protected:
  LinkFindingsTest() {
    fabric.connect({left, 3}, {spine, 1});
    fabric.connect({right, 3}, {spine, 2});
    fabric.start_subnet_manager(head);
    exporter.options.discovery_interval = exporter.options.sweep_interval;
    take_plan();
  }

  void take_plan() {
    plan = std::make_shared<ExpectedTopology>();
    for (const auto& [guid, node] : exporter.wire.walk().nodes) {
      plan->nodes[guid] = {node.type, node.description};
      for (const Port& port : node.ports) {
        if (!port.peer.known()) continue;
        plan->links[{guid, port.number}] = {port.peer, port.link.width, port.link.speed};
      }
    }
  }

  Samples samples() { return Samples(*health.assess(exporter.sweep(3), plan)); }

  std::vector<std::string> mismatches() {
    std::vector<std::string> lines;
    for (Sample& sample : samples().find("infiniband_port_cabling_mismatch")) {
      LabelValues& is = sample.labels;
      lines.push_back(fmt::format("{} {}/{}: '{}' for '{}'/{}", is["kind"], is["node_name"],
                                  is["port"], is["remote_node_name"], is["expected_node_name"],
                                  is["expected_port"]));
    }
    return lines;
  }

  FabricModel fabric;
  Guid spine = fabric.add_switch("spine", 2);
  Guid left = fabric.add_switch("left", 4);
  Guid right = fabric.add_switch("right", 4);
  PortKey head = fabric.add_host("head", {left, 1});
  PortKey a = fabric.add_host("a", {left, 2});
  PortKey b = fabric.add_host("b", {right, 1});
  PortKey c = fabric.add_host("c", {right, 2});
  ModelExporter exporter{fabric, head};
  std::shared_ptr<ExpectedTopology> plan;
  FindingsCache health;
};

TEST_F(LinkFindingsTest, RaisesNothingOnAHealthyFabricAndExaminesItOnce) {
  EXPECT_THAT(samples().all(), IsEmpty());
  const auto report = health.assess(exporter.snapshot(), plan);
  EXPECT_EQ(health.assess(exporter.snapshot(), plan), report);
  EXPECT_NE(health.assess(exporter.snapshot(), nullptr), report);
}

TEST_F(LinkFindingsTest, FlagsBothEndsOfALinkBelowWhatBothHaveEnabled) {
  plan = nullptr;
  fabric.port(a).link.width = fabric.port({left, 2}).link.width = Width::k1x;
  fabric.port(b).link.speed = fabric.port({right, 1}).link.speed = Speed::kEdr;
  const Samples found = samples();
  const std::string name = "infiniband_port_degraded";
  EXPECT_EQ(found.all().size(), 4U);
  EXPECT_EQ(found.find(name, {{"reason", "width"}, {"expected", "4x"}, {"actual", "1x"}}).size(),
            2U);
  EXPECT_EQ(found.find(name, {{"reason", "speed"}, {"expected", "HDR"}, {"actual", "EDR"}}).size(),
            2U);
  EXPECT_EQ(found.value(name, labels_of(a)), 1);
  EXPECT_EQ(found.value(name, labels_of({right, 1})), 1);
}

TEST_F(LinkFindingsTest, AcceptsALinkAtTheBestOfItsSlowerEndUnlessThePlanWantsMore) {
  fabric.port(a).link.speed = fabric.port({left, 2}).link.speed = Speed::kEdr;
  fabric.port(a).link.enabled_speeds &= ~bit_of(Speed::kHdr);
  EXPECT_EQ(samples().find("infiniband_port_degraded", {{"expected", "HDR"}}).size(), 2U);
  plan = nullptr;
  EXPECT_THAT(samples().all(), IsEmpty());
}

TEST_F(LinkFindingsTest, DropsTheFlagOfADegradedLinkThatGoesDown) {
  plan = nullptr;
  fabric.port(a).link.width = fabric.port({left, 2}).link.width = Width::k1x;
  ASSERT_EQ(samples().all().size(), 2U);
  fabric.unplug(a);
  EXPECT_THAT(samples().all(), IsEmpty());
}

TEST_F(LinkFindingsTest, FlagsALinkThatIsUpButNotActive) {
  fabric.set_link_state(b, PortState::kInit);
  const Samples found = samples();
  EXPECT_EQ(found.all().size(), 2U);
  EXPECT_EQ(found.find("infiniband_port_not_active", {{"state", "init"}}).size(), 2U);
}

TEST_F(LinkFindingsTest, NamesBothPeersOfSwappedCables) {
  exporter.sweep();
  fabric.swap_cables({right, 1}, {right, 2});
  EXPECT_THAT(mismatches(),
              ElementsAre("miscabled right/1: 'c' for 'b'/1", "miscabled right/2: 'b' for 'c'/1"));
}

TEST_F(LinkFindingsTest, SeesASwapOfAdaptersThatShareADescription) {
  fabric.node(b.guid).description = fabric.node(c.guid).description = "HCA";
  take_plan();
  fabric.swap_cables({right, 1}, {right, 2});
  EXPECT_EQ(mismatches().size(), 2U);
}

TEST_F(LinkFindingsTest, ListsAMovedCableOnce) {
  fabric.unplug(a);
  fabric.connect(a, {left, 4});
  EXPECT_THAT(mismatches(), ElementsAre("miscabled a/1: 'left' for 'left'/2"));
}

TEST_F(LinkFindingsTest, ListsMissingAndExtraHosts) {
  fabric.power_off(a.guid);
  exporter.sweep();
  fabric.power_off(b.guid);
  fabric.add_host("new", {right, 4});
  EXPECT_THAT(mismatches(),
              ElementsAre("missing left/2: '' for 'a'/1", "missing right/1: 'b' for 'b'/1",
                          "extra right/4: 'new' for ''/"));
}

TEST_F(LinkFindingsTest, ListsTheLinksOfAnAbsentSwitch) {
  fabric.power_off(right);
  EXPECT_THAT(mismatches(),
              ElementsAre("missing spine/2: '' for 'right'/3", "missing right/1: '' for 'b'/1",
                          "missing right/2: '' for 'c'/1"));
}

TEST_F(LinkFindingsTest, DoesNotTakeASilentPeerForAMissingOne) {
  fabric.node(a.guid).hang();
  EXPECT_THAT(mismatches(), IsEmpty());
}

TEST_F(LinkFindingsTest, AcceptsAReplacedAdapterOnlyUnderTheSameDescription) {
  exporter.sweep();
  fabric.unplug(a);
  fabric.add_host("a ", {left, 2});
  fabric.unplug(b);
  fabric.add_host("stranger", {right, 1});
  EXPECT_THAT(mismatches(), ElementsAre("miscabled right/1: 'stranger' for 'b'/1"));
}

TEST_F(LinkFindingsTest, HoldsAReplacedSwitchToTheOldOnesCabling) {
  exporter.sweep();
  for (const PortNumber port : {1, 2, 3}) fabric.unplug({right, port});
  const Guid spare = fabric.add_switch("right", 4);
  fabric.connect({spare, 3}, {spine, 2});
  fabric.connect({spare, 1}, b);
  EXPECT_THAT(mismatches(), UnorderedElementsAre("missing right/2: '' for 'c'/1"));
  fabric.connect({spare, 2}, c);
  EXPECT_THAT(mismatches(), IsEmpty());
}

}  // namespace
}  // namespace ibfabric::model
