#include <gmock/gmock.h>

#include <algorithm>

#include "collectors/sl2vl/lane_map_store.h"
#include "collectors/sl2vl/sl2vl_collector.h"
#include "collectors/sl2vl/sl2vl_dump.h"
#include "tests/model/model_exporter.h"

namespace ibfabric::model {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const std::string kMapInfo = "infiniband_port_sl2vl_info";
const std::string kMapChanges = "infiniband_port_sl2vl_changes_total";

auto same_map_everywhere(LaneMap map) {
  return [map](PortNumber, PortNumber) { return map; };
}

// One switch of 40 ports, with hosts on the first 20.
class Sl2vlTest : public testing::Test {
 protected:
  static constexpr int kTables = 20 * 41 + 20;

  Sl2vlTest() {
    for (PortNumber port = 2; port <= 20; ++port)
      hosts.push_back(fabric.add_host("host", {leaf, port}));
    fabric.start_subnet_manager(hosts[0]);
    exporter.wire.keeps_requests = true;
    exporter.options.discovery_interval = 30s;
    exporter.options.collectors.set(&kSl2vlCollector);
  }

  std::vector<Instant> table_requests(Guid of = 0) const {
    std::vector<Instant> times;
    for (const Request& request : exporter.wire.load.requests) {
      if (request.is(SubnetAttribute::kSlToVlTable) && (of == 0 || request.target.guid == of))
        times.push_back(request.time);
    }
    return times;
  }

  std::map<std::string, std::string> maps_of(PortKey port) const {
    std::map<std::string, std::string> by_inputs;
    for (Sample& sample : exporter.samples().find(kMapInfo, labels_of(port))) {
      by_inputs[sample.labels["in_ports"]] = sample.labels["map"];
    }
    return by_inputs;
  }

  double changes() const {
    double sum = 0;
    for (const Sample& sample : exporter.samples().find(kMapChanges)) sum += sample.number();
    return sum;
  }

  double tables_read() const {
    return exporter.samples().value("infiniband_sl2vl_tables_read").value();
  }

  std::pair<std::string, std::string> dump() {
    Pipeline pipeline(exporter.wire, {});
    pipeline.open();
    const Topology topology = exporter.wire.walk();
    std::string text;
    const Sl2vlDumpResult result = pipeline.run(
        dump_sl2vl(pipeline, topology, 1000, [&](std::string_view part) { text += part; }));
    return {text, result.problem};
  }

  FabricModel fabric;
  Guid leaf = fabric.add_switch("leaf", 40);
  std::vector<PortKey> hosts = {fabric.add_host("head", {leaf, 1})};
  ModelExporter exporter{fabric, hosts[0]};
};

TEST_F(Sl2vlTest, ExportsEachDistinctMapOfAnOutputWithItsInputs) {
  fabric.node(leaf).sl2vl = [](PortNumber in, PortNumber out) {
    return out == 3 && (in == 0 || (in >= 5 && in <= 7)) ? LaneMap{1, 2} : LaneMap{0, 1};
  };
  exporter.run_for(1min);
  using Maps = std::map<std::string, std::string>;
  EXPECT_EQ(maps_of({leaf, 3}),
            (Maps{{"0,5-7", "1200000000000000"}, {"1-4,8-40", "0100000000000000"}}));
  EXPECT_EQ(maps_of({leaf, 4}), (Maps{{"0-40", "0100000000000000"}}));
  EXPECT_EQ(maps_of(hosts[1]), (Maps{{"0", "0123456701234567"}}));
  EXPECT_EQ(exporter.samples().value("infiniband_sl2vl_tables"), kTables);
  EXPECT_EQ(tables_read(), kTables);
  EXPECT_EQ(exporter.samples().find(kMapChanges).size(), 40U);
  EXPECT_EQ(changes(), 0);
}

TEST_F(Sl2vlTest, NamesLevelsThatAreDroppedOrOnALaneOutOfOperation) {
  fabric.node(hosts[1].guid).sl2vl = same_map_everywhere({0, 3, 4, 15, 14, 15, 15});
  for (const PortKey port : fabric.cabled_ports()) fabric.port(port).link.operational_vls = 8;
  fabric.port(hosts[1]).link.operational_vls = 4;
  exporter.run_for(1min);
  const Samples samples = exporter.samples();
  const std::string name = "infiniband_port_sl2vl_unusable";
  EXPECT_EQ(samples.value("infiniband_port_operational_vls", labels_of(hosts[1])), 4);
  EXPECT_EQ(samples.find(name).size(), 2U);
  EXPECT_EQ(samples.value(name, {{"reason", "dropped"}, {"sls", "3,5-6"}}), 1);
  EXPECT_EQ(samples.value(name, {{"reason", "not_operational"}, {"sls", "2,4"}}), 1);
}

TEST_F(Sl2vlTest, KeepsToItsBudgetInEverySecondEvenWhenRepliesAreBusy) {
  exporter.wire.tamper = [this](const Request& request, Mad& reply) {
    if (request.is(SubnetAttribute::kSlToVlTable) && fabric.dice.chance(0.05)) reply.bytes[5] = 1;
    return true;
  };
  exporter.run_for(1min);
  const std::vector<Instant> times = table_requests();
  ASSERT_GT(times.size(), kTables + 20U);
  for (std::size_t i = 200; i < times.size(); ++i) ASSERT_GE(times[i] - times[i - 200], 1s);
  EXPECT_LT(times.back() - times.front(), times.size() * 5100us);
  EXPECT_EQ(tables_read(), kTables);
}

TEST_F(Sl2vlTest, GivesEveryPortAMapFirstAndANewPortOneInMidRound) {
  exporter.options.sl2vl_smps_per_second = 1;
  exporter.run_for(1min);
  EXPECT_EQ(exporter.samples().find(kMapInfo).size(), 40U);
  EXPECT_EQ(tables_read(), 40);
  const PortKey added = fabric.add_host("new", {leaf, 30});
  exporter.run_for(2min);
  EXPECT_EQ(maps_of(added).size(), 1U);
  EXPECT_EQ(maps_of({leaf, 30}).size(), 1U);
  EXPECT_LT(tables_read(), kTables / 2);
}

TEST_F(Sl2vlTest, ReadsOnlyANewPortBetweenRounds) {
  exporter.run_for(5min);
  exporter.wire.load = {};
  fabric.add_host("new", {leaf, 30});
  exporter.run_for(10min);
  EXPECT_EQ(tables_read(), kTables + 42);
  EXPECT_EQ(table_requests().size(), 43U);
}

TEST_F(Sl2vlTest, CountsAChangeOnceForEachOutputAndAcrossARestart) {
  exporter.run_for(1min);
  fabric.node(leaf).sl2vl = same_map_everywhere({1});
  exporter.run_for(61min);
  EXPECT_EQ(changes(), 20);
  EXPECT_EQ(maps_of({leaf, 2}).at("0-40"), "1000000000000000");

  exporter.kill();
  fabric.node(leaf).sl2vl = [](PortNumber in, PortNumber out) {
    return in == 33 && out == 2 ? LaneMap{2} : LaneMap{1};
  };
  exporter.run_for(1min);
  EXPECT_EQ(exporter.samples().value(kMapChanges, labels_of({leaf, 2})), 2);
  EXPECT_EQ(changes(), 21);
  EXPECT_EQ(maps_of({leaf, 2}).at("33"), "2000000000000000");
}

TEST_F(Sl2vlTest, TakesNoFailedReadForAChange) {
  exporter.options.intervals[&kSl2vlCollector] = 2min;
  exporter.wire.tamper = [this](const Request& request, Mad& reply) {
    if (!request.is(SubnetAttribute::kSlToVlTable)) return true;
    if (fabric.dice.chance(0.05)) {
      reply.bytes[5] = 0x1C;
      std::fill_n(reply.bytes.begin() + Mad::kPayloadOffset, 8, 0);
    }
    return !fabric.dice.chance(0.05);
  };
  exporter.run_for(20min);
  EXPECT_EQ(tables_read(), kTables);
  EXPECT_EQ(changes(), 0);
}

TEST_F(Sl2vlTest, TakesNoOtherNodesMapForAChange) {
  exporter.options.discovery_interval = 1h;
  exporter.options.intervals[&kSl2vlCollector] = 61s;
  fabric.node(hosts[1].guid).sl2vl = same_map_everywhere({1});
  exporter.run_for(1min);
  for (const PortKey host : {hosts[1], hosts[2]}) fabric.unplug(host);
  fabric.connect(hosts[1], {leaf, 3});
  fabric.connect(hosts[2], {leaf, 2});
  exporter.run_for(10min);
  EXPECT_EQ(changes(), 0);
}

TEST_F(Sl2vlTest, TakesNoUnprogrammedMapOfARestartingNodeForAChange) {
  exporter.options.sweep_interval = exporter.options.discovery_interval = 10min;
  exporter.options.intervals[&kSl2vlCollector] = 1min;
  exporter.run_for(30s);
  ModelNode& node = fabric.node(hosts[1].guid);
  const auto programmed = std::exchange(node.sl2vl, same_map_everywhere({}));
  fabric.set_link_state(hosts[1], PortState::kInit);
  exporter.run_for(1min);
  node.sl2vl = programmed;
  fabric.set_link_state(hosts[1], PortState::kActive);
  exporter.sweep();
  EXPECT_GT(table_requests(node.guid).size(), 2U);
  EXPECT_EQ(changes(), 0);
}

TEST_F(Sl2vlTest, SparesNodesThatCannotAnswerAndComesBackToASilentOne) {
  bool silent = true;
  fabric.node(hosts[1].guid).maps_service_levels = false;
  exporter.wire.tamper = [&](const Request& request, Mad& reply) {
    if (!request.is(SubnetAttribute::kSlToVlTable)) return true;
    if (request.target.guid == hosts[2].guid) reply.bytes[5] = 0x0C;
    return !silent || request.target.guid != leaf;
  };
  exporter.run_for(4min);
  EXPECT_EQ(tables_read(), 18);
  EXPECT_LE(table_requests(leaf).size(), 5U);
  silent = false;
  exporter.run_for(20min);
  EXPECT_EQ(tables_read(), kTables - 2);
  EXPECT_THAT(table_requests(hosts[1].guid), IsEmpty());
  EXPECT_EQ(table_requests(hosts[2].guid).size(), 1U);
}

TEST_F(Sl2vlTest, RechecksEveryPortThoughRestartsCutEachRoundShort) {
  exporter.run_for(1min);
  fabric.node(leaf).sl2vl = [former = fabric.node(leaf).sl2vl](PortNumber in, PortNumber out) {
    return in == 33 ? LaneMap{} : former(in, out);
  };
  exporter.options.sl2vl_smps_per_second = 4;
  for (int run = 0; run < 8; ++run) {
    exporter.kill();
    exporter.run_for(80s);
  }
  EXPECT_EQ(changes(), 20);
}

TEST_F(Sl2vlTest, DumpsRowsAsOpensmDoesAndOwnsUpToGaps) {
  fabric.node(leaf).sl2vl = [](PortNumber in, PortNumber) {
    return LaneMap{in == 40 ? std::uint8_t{15} : std::uint8_t{1}};
  };
  const auto [text, problem] = dump();
  EXPECT_EQ(problem, "");
  EXPECT_THAT(text, HasSubstr("Switch " + format_guid(leaf) +
                              ", base LID 1, \"leaf\"\n#in out : 0  1  2 "));
  EXPECT_THAT(
      text,
      HasSubstr("\n40  3   : 15 0  0  0  0  0  0  0  0  0  0  0  0  0  0  0 \n0   4   : 1  0 "));
  EXPECT_EQ(std::ranges::count(text, '\n'), kTables + 21 * 5);

  exporter.wire.tamper = [this](const Request& request, Mad&) {
    return request.target.guid != leaf;
  };
  const auto [partial, gap] = dump();
  EXPECT_THAT(partial, Not(HasSubstr("\n0   4   :")));
  EXPECT_THAT(gap, HasSubstr(format_guid(leaf)));
}

TEST(LaneMapStore, HoldsAMillionTablesInAFewBytesAPort) {
  constexpr Guid kSwitches = 256;
  MapsByInput tables;
  for (PortNumber input = 0; input <= 64; ++input) tables[input] = input % 2;
  LaneMapStore store;
  for (Guid guid = 1; guid <= kSwitches; ++guid) {
    for (PortNumber port = 1; port <= 64; ++port) store.record({guid << 40, port}, tables);
  }
  const auto published = store.publish();
  EXPECT_EQ(published->front().maps, published->back().maps);
  store.record({Guid{1} << 40, 1}, tables);
  EXPECT_EQ(store.publish(), published);

  std::string bytes;
  MessageWriter out(bytes);
  store.save(out);
  const std::string state = bytes;
  EXPECT_LT(state.size(), kSwitches * 64 * 20);
  const Message in(state);
  LaneMapStore restored;
  restored.restore(in);
  EXPECT_EQ(restored.publish()->back().port, published->back().port);
  EXPECT_EQ(*restored.publish()->back().maps, *published->back().maps);
}

}  // namespace
}  // namespace ibfabric::model
