#include <gtest/gtest.h>

#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "tests/model/agents.h"
#include "tests/model/model_exporter.h"

namespace ibfabric::model {
namespace {

using namespace std::chrono_literals;

const std::string kManagerInfoName = "infiniband_subnet_manager_info";

class SubnetManagerTest : public testing::Test {
 protected:
  SubnetManagerTest() { exporter.options.collectors.set(&kSubnetManagerCollector); }

  LabelValues info_of(PortKey port) const {
    return exporter.samples().find(kManagerInfoName, labels_of(port)).at(0).labels;
  }
  std::optional<double> masters() const {
    return exporter.samples().value("infiniband_subnet_manager_masters");
  }
  std::optional<double> failovers() const {
    return exporter.samples().value("infiniband_subnet_manager_failovers_total");
  }

  // After a doubt about LIDs, each agent has to show who it is.
  std::size_t identity_checks_in(Duration duration) {
    exporter.wire.keeps_requests = true;
    exporter.wire.load = {};
    exporter.run_for(duration);
    return exporter.wire.load.count([](const Request& request) {
      return request.is(SubnetAttribute::kNodeInfo) && !directed_route(request.mad).empty();
    });
  }

  FabricModel fabric;
  Tree tree{fabric, {}};
  PortKey first = tree.hosts[0];
  PortKey on_switch{tree.spines[0], 0};
  ModelExporter exporter{fabric, tree.hosts[1]};
};

TEST_F(SubnetManagerTest, ListsTheMasterAndAStandbyOnASwitch) {
  fabric.start_subnet_manager(on_switch, ManagerState::kStandby, 7);
  exporter.sweep(3);
  EXPECT_EQ(exporter.samples().find(kManagerInfoName).size(), 2U);
  EXPECT_EQ(info_of(first)["state"], "master");
  EXPECT_EQ(info_of(first)["node_name"], fabric.node(first.guid).description);
  EXPECT_EQ(info_of(on_switch)["state"], "standby");
  EXPECT_EQ(info_of(on_switch)["priority"], "7");
  EXPECT_EQ(masters(), 1);
  EXPECT_EQ(failovers(), 0);
}

TEST_F(SubnetManagerTest, CountsFailoversOnceAlsoWhileItWasNotRunning) {
  exporter.sweep(3);
  fabric.stop_subnet_manager(first);
  exporter.sweep(3);
  EXPECT_EQ(masters(), 0);
  EXPECT_EQ(failovers(), 0);
  fabric.start_subnet_manager(on_switch);
  exporter.sweep(3);
  EXPECT_EQ(info_of(on_switch)["state"], "master");
  EXPECT_EQ(failovers(), 1);

  exporter.kill();
  fabric.stop_subnet_manager(on_switch);
  fabric.start_subnet_manager(first);
  exporter.sweep(3);
  EXPECT_EQ(failovers(), 2);
}

TEST_F(SubnetManagerTest, ShowsTwoMastersWithoutCountingFailovers) {
  exporter.sweep(3);
  fabric.start_subnet_manager(on_switch);
  exporter.run_for(10min);
  EXPECT_EQ(masters(), 2);
  EXPECT_EQ(failovers(), 0);
}

TEST_F(SubnetManagerTest, DoubtsLidsWhenTheMasterRestarts) {
  exporter.run_for(1min);
  EXPECT_EQ(identity_checks_in(1min), 0U);
  fabric.start_subnet_manager(first);
  EXPECT_GT(identity_checks_in(1min), 0U);
  EXPECT_EQ(failovers(), 0);
}

TEST_F(SubnetManagerTest, ClaimsNothingWhileItsOwnLinkIsDown) {
  exporter.sweep(3);
  fabric.unplug(tree.hosts[1]);
  exporter.sweep(3);
  EXPECT_EQ(masters(), std::nullopt);
  EXPECT_EQ(failovers(), 0);
}

}  // namespace
}  // namespace ibfabric::model
