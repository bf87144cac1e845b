#include "exporter/api/api.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <set>

#include "collectors/opensm/dump_parser.h"
#include "exporter/http/router.h"
#include "tests/model/counter_ids.h"
#include "tests/model/model_exporter.h"

namespace ibfabric {
namespace {

// The API over the real monitor: two leaves of two hosts under two spines.
class ApiOnModel : public testing::Test {
 protected:
  ApiOnModel() {
    events_.configure({.lines_per_minute = 0});
    exporter_.on_result = [this](const SweepResult& result) {
      api_.observe(*result.snapshot);
      events_.record(result.events, *result.snapshot->topology, {});
      published_ = std::make_shared<Publication>(Publication{result.reports, result.snapshot});
    };
  }

  HttpResponse get(const std::string& name, const HttpFields& query = {}) {
    HttpResponse answer;
    router_.answer({.path = "/api/v1/" + name, .query = query},
                   [&](HttpResponse response) { answer = std::move(response); });
    if (answer.stream) answer.stream([&](std::string_view chunk) { answer.body += chunk; });
    return answer;
  }
  nlohmann::json json(const std::string& name, const HttpFields& query = {}) {
    return nlohmann::json::parse(get(name, query).body);
  }
  nlohmann::json port_of_host(int host) {
    return json("nodes", {{"guid", format_guid(tree_.hosts[host].guid)}})["nodes"][0]["ports"][0];
  }
  nlohmann::json link_at(PortKey end) {
    return json("link", {{"node", format_guid(end.guid)}, {"port", std::to_string(end.port)}});
  }
  // "leaf0 host1/1": whole nodes, and single ports.
  std::string search(const std::string& text) {
    std::set<std::string> found;
    const auto answer = json("nodes", {{"search", text}});
    for (const auto& node : answer["nodes"]) {
      const auto name = node["name"].get<std::string>();
      if (node["all_ports"] == true) {
        found.insert(name);
        continue;
      }
      for (const auto& port : node["ports"]) found.insert(name + "/" + port["end"]["port"].dump());
    }
    return fmt::format("{}", fmt::join(found, " "));
  }

  model::FabricModel fabric_;
  model::Tree tree_{fabric_, {.spines = 2}};
  model::ModelExporter exporter_{fabric_, tree_.hosts[0]};
  std::shared_ptr<const Publication> published_;
  EventLog events_;
  ApiSettings settings_{"fabric", "fabric", std::chrono::seconds(15)};
  bool is_stuck_ = false;
  Api api_{{.fabric = [this] { return published_; },
            .host = [] { return nullptr; },
            .events = [this] { return events_.recent(); },
            .settings = [this] { return settings_; },
            .is_sweeper_stuck = [this] { return is_stuck_; }}};
  Router router_{api_.routes(), 1};
};

TEST_F(ApiOnModel, SaysWhyThereIsNoFabricToShow) {
  EXPECT_TRUE(json("status")["fabric"].is_null());
  EXPECT_EQ(get("totals").status, 503);
  settings_.mode = "host";
  EXPECT_EQ(get("overview").status, 404);
  EXPECT_EQ(get("host").status, 200);
}

TEST_F(ApiOnModel, ListsNoFaultsOrHostsToDrainWhileTheSweeperIsStuck) {
  exporter_.sweep(2);
  for (const std::string list : {"faults", "drain"}) {
    is_stuck_ = true;
    EXPECT_EQ(get(list).status, 503) << list;
    is_stuck_ = false;
    EXPECT_EQ(get(list).status, 200) << list;
  }
}

TEST_F(ApiOnModel, ADeadSwitchIsUnreachableWhicheverCollectorsAreOn) {
  exporter_.options.collectors.set(&kLinksCollector, false);
  exporter_.sweep();
  fabric_.power_off(tree_.leaves[1]);
  exporter_.sweep(3);
  EXPECT_EQ(json("nodes", {{"guid", format_guid(tree_.leaves[1])}})["nodes"][0]["reachable"],
            false);
  EXPECT_EQ(json("overview")["problems"][0]["findings"][0]["kind"], "unreachable");
}

TEST_F(ApiOnModel, TotalsAreExactBeyondADoublesPrecision) {
  exporter_.sweep(2);
  auto snapshot = std::make_shared<FabricSnapshot>(exporter_.snapshot());
  const std::uint64_t words = (std::uint64_t{1} << 61) + 1;
  snapshot->columns[model::kTransmitWords].assign(snapshot->ports.size(), words);
  published_ = std::make_shared<Publication>(Publication{.snapshot = snapshot});

  EXPECT_NE(get("totals").body.find("\"transmit_bytes\":9223372036854775812,"), std::string::npos);
  EXPECT_NE(get("totals", {{"format", "mach"}}).body.find("\t2305843009213693953\t"),
            std::string::npos);
}

TEST_F(ApiOnModel, TotalsAreChosenByNameGuidPortOrErrors) {
  fabric_.node(tree_.hosts[1].guid).description = "twin";
  fabric_.node(tree_.hosts[2].guid).description = "twin";
  exporter_.sweep(2);
  fabric_.add({tree_.leaves[1], 2}, model::kSymbolErrors, 9);
  exporter_.sweep(2);

  EXPECT_EQ(json("totals")["nodes"].size(), 8U);
  EXPECT_EQ(json("totals", {{"node", "twin"}})["nodes"].size(), 2U);
  const auto chosen =
      json("totals", {{"node", fmt::format("{:#x}", tree_.leaves[1])}, {"port", "2"}});
  ASSERT_EQ(chosen["nodes"][0]["ports"].size(), 1U);
  EXPECT_EQ(chosen["nodes"][0]["ports"][0]["totals"]["symbol_errors"], 9);
  EXPECT_EQ(chosen["nodes"][0]["ports"][0]["far_end"]["guid"], format_guid(tree_.hosts[3].guid));
  EXPECT_EQ(json("totals", {{"only", "errors"}}), chosen);
  EXPECT_EQ(get("totals", {{"node", "nobody"}}).status, 404);
  EXPECT_EQ(get("totals", {{"format", "xml"}}).status, 400);
  EXPECT_EQ(get("totals", {{"name", "twin"}}).status, 400);
}

TEST_F(ApiOnModel, AnyNameStaysOneField) {
  fabric_.node(tree_.hosts[1].guid).description = "a\tb\n\"\\\xff";
  exporter_.sweep(2);
  const HttpFields host = {{"node", format_guid(tree_.hosts[1].guid)}};
  EXPECT_EQ(json("totals", host)["nodes"][0]["name"], "a\tb\n\"\\\uFFFD");
  EXPECT_EQ(port_of_host(1)["end"]["name"], "a\tb\n\"\\\uFFFD");

  std::map<PortKey, std::string> names;
  const std::string mach = get("totals", {{"format", "mach"}}).body;
  std::string_view rest = mach;
  EXPECT_EQ(
      parse_dump(rest, [&](const DumpRecord& record) { names[record.key] = record.node_name; }),
      DumpEnd::kWhole);
  EXPECT_EQ(names.size(), fabric_.cabled_ports().size());
  EXPECT_EQ(names[tree_.hosts[1]], "a b \"\\\uFFFD");
}

TEST_F(ApiOnModel, LoadIsTheBusierDirectionsShareOfTheRate) {
  const double quarter_of_hdr_in_words = 25e9 / 4 / 4;
  fabric_.set_rate(tree_.hosts[1], model::kTransmitWords, quarter_of_hdr_in_words);
  fabric_.set_rate({tree_.leaves[1], 3}, model::kTransmitWords, 2 * quarter_of_hdr_in_words);
  fabric_.set_rate({tree_.leaves[1], 1}, model::kTransmitWords, 3 * quarter_of_hdr_in_words);
  exporter_.sweep(1);
  EXPECT_TRUE(port_of_host(1)["utilization"].is_null());
  exporter_.sweep(2);
  EXPECT_NEAR(port_of_host(1)["utilization"].get<double>(), 0.25, 0.001);
  const auto busiest = json("overview")["busiest"][0];
  EXPECT_EQ(busiest["far_end"]["guid"], format_guid(tree_.hosts[2].guid));
  EXPECT_NEAR(busiest["utilization"].get<double>(), 0.75, 0.001);

  fabric_.unplug(tree_.hosts[1]);
  exporter_.sweep(3);
  EXPECT_TRUE(port_of_host(1)["utilization"].is_null());
}

TEST_F(ApiOnModel, ErrorsAtBothEndsAreOneProblemUntilTheyAreOld) {
  exporter_.sweep(2);
  EXPECT_EQ(json("overview")["problem_count"], 0);
  for (int round = 0; round < 2; ++round) {
    fabric_.add(tree_.hosts[1], model::kSymbolErrors, 500);
    fabric_.add({tree_.leaves[0], 2}, model::kSymbolErrors, 1);
    exporter_.sweep();
  }
  exporter_.sweep();
  const auto problems = json("overview")["problems"];
  ASSERT_EQ(problems.size(), 1U);
  EXPECT_EQ(problems[0]["end"]["guid"], format_guid(tree_.leaves[0]));
  ASSERT_EQ(problems[0]["findings"].size(), 1U);
  EXPECT_EQ(problems[0]["findings"][0]["kind"], "errors");
  EXPECT_EQ(problems[0]["findings"][0]["details"]["detail"],
            "2 symbol errors at leaf0, 1000 symbol errors at host1");
  EXPECT_EQ(port_of_host(1)["health"], "warning");

  const auto events = json("events")["events"];
  ASSERT_EQ(events.size(), 4U);
  EXPECT_EQ(json("events", {{"after", "3"}})["events"], nlohmann::json::array({events[3]}));
  EXPECT_EQ(json("events", {{"limit", "1"}})["events"], nlohmann::json::array({events[3]}));

  exporter_.run_for(exporter_.options.health.error_window + std::chrono::minutes(1));
  EXPECT_EQ(json("overview")["problem_count"], 0);
}

TEST_F(ApiOnModel, ADeadSwitchIsOneProblemAndComesFirst) {
  exporter_.sweep(2);
  fabric_.power_off(tree_.leaves[1]);
  fabric_.unplug(tree_.hosts[1]);
  exporter_.run_for(std::chrono::minutes(2));
  fabric_.add({tree_.leaves[0], 3}, model::kSymbolErrors, 1000);
  exporter_.sweep(2);

  const auto overview = json("overview");
  EXPECT_EQ(overview["counts"]["links"], 8);
  EXPECT_EQ(overview["counts"]["links_down"], 5);
  ASSERT_EQ(overview["problem_count"], 2);
  EXPECT_EQ(overview["problems"][0]["end"]["guid"], format_guid(tree_.leaves[1]));
  EXPECT_EQ(overview["problems"][0]["findings"][0]["details"]["links"], 4);
  EXPECT_EQ(overview["problems"][1]["findings"][0]["kind"], "errors");
  EXPECT_EQ(json("overview", {{"limit", "1"}})["problems"].size(), 1U);
}

TEST_F(ApiOnModel, APortWhoseHostMovedElsewhereIsNoProblem) {
  exporter_.sweep(2);
  fabric_.unplug(tree_.hosts[1]);
  fabric_.unplug(tree_.hosts[3]);
  fabric_.connect(tree_.hosts[1], {tree_.leaves[1], 2});
  exporter_.run_for(std::chrono::minutes(30));
  EXPECT_EQ(json("overview")["problem_count"], 0);
  EXPECT_EQ(json("overview")["counts"]["links"], 7);
}

TEST_F(ApiOnModel, NodesAreSearchedAndPagedWorstFirst) {
  fabric_.node(tree_.hosts[3].guid).description = "GPU-17 mlx5_0";
  exporter_.sweep(2);
  fabric_.add(tree_.hosts[3], model::kSymbolErrors, 1000);
  exporter_.sweep(2);

  EXPECT_EQ(json("nodes", {{"search", "gpu-1"}})["count"], 1);
  EXPECT_EQ(json("nodes", {{"search", fmt::format("{:X}", tree_.spines[0])}})["count"], 1);
  const auto switches = json("nodes", {{"type", "switch"}, {"limit", "3"}});
  EXPECT_EQ(switches["count"], 4);
  EXPECT_EQ(switches["nodes"].size(), 3U);
  EXPECT_EQ(switches["nodes"][0]["guid"], format_guid(tree_.leaves[1]));
  EXPECT_EQ(json("nodes", {{"type", "switch"}, {"offset", "3"}})["nodes"].size(), 1U);
  EXPECT_EQ(get("nodes", {{"guid", "zz"}}).status, 400);
}

TEST_F(ApiOnModel, ProblemsAreRankedByHarmAndPaged) {
  exporter_.sweep(2);
  fabric_.add({tree_.leaves[0], 3}, model::kSymbolErrors, 300);
  fabric_.add({tree_.leaves[0], 4}, model::kSymbolErrors, 30'000);
  fabric_.add({tree_.leaves[1], 3}, model::kSymbolErrors, 1);
  fabric_.add({tree_.leaves[1], 4}, model::kLinkDowned, 20);
  exporter_.sweep(4);

  std::vector<std::string> ranked;
  for (const std::string offset : {"0", "2", "4"}) {
    const auto page = json("overview", {{"offset", offset}, {"limit", "2"}});
    EXPECT_EQ(page["problem_count"], 3);
    for (const auto& problem : page["problems"])
      ranked.push_back(problem["findings"][0]["details"]["detail"]);
  }
  EXPECT_EQ(ranked, (std::vector<std::string>{"20 drops", "30000 symbol errors at leaf0",
                                              "300 symbol errors at leaf0"}));
}

TEST_F(ApiOnModel, SearchTakesWhatOtherToolsPrint) {
  fabric_.node(tree_.hosts[2].guid).description = "gpu10 mlx5_0";
  fabric_.node(tree_.hosts[3].guid).description = "gpu1 mlx5_0";
  exporter_.sweep(2);
  const std::string leaf = format_guid(tree_.leaves[1]).substr(2);
  const std::string grouped = fmt::format("{}:{}:{}:{}", leaf.substr(0, 4), leaf.substr(4, 4),
                                          leaf.substr(8, 4), leaf.substr(12));
  std::string ipoib = "00:00:10:49:fe:80:00:00:00:00:00:00";
  for (std::size_t at = 0; at < leaf.size(); at += 2) ipoib += ":" + leaf.substr(at, 2);
  const Lid lid = fabric_.lid_of({tree_.leaves[1], 1});
  const Guid port_guid = exporter_.snapshot().find(tree_.hosts[1])->port->port_guid;
  ASSERT_NE(port_guid, tree_.hosts[1].guid);

  const std::vector<std::pair<std::string, std::string>> cases = {
      {" GPU1 ", "gpu1 mlx5_0"},
      {"gpu", "gpu1 mlx5_0 gpu10 mlx5_0"},
      {"gpu[1-9],leaf0", "gpu1 mlx5_0 leaf0"},
      {"spine[1]", "spine1"},
      {fmt::format("LID {}", lid), "leaf1"},
      {fmt::format("{:#x}", lid), "leaf1"},
      {fmt::format("lid={:#x} port 2", lid), "leaf1/2"},
      {fmt::format("lid {}", fabric_.lid_of(tree_.hosts[1])), "host1/1"},
      {format_guid(port_guid), "host1/1"},
      {grouped, "leaf1"},
      {grouped + ":3", "leaf1/3"},
      {"fe80:0000:0000:0000:" + grouped, "leaf1"},
      {ipoib, "leaf1"},
      {"S-" + leaf, "leaf1"},
      {"\"S-" + leaf + "\"[3]", "leaf1/3"},
      {"leaf1 port 2", "leaf1/2"},
      {"leaf[0-1]:4", "leaf0/4 leaf1/4"},
      {"leaf1 port 99", ""},
      {"lid 0", ""},
      {"\"\"", ""},
      {"nobody", ""}};
  for (const auto& [text, found] : cases) EXPECT_EQ(search(text), found) << text;
  EXPECT_EQ(get("nodes", {{"search", "gpu[1-"}}).status, 400);
  EXPECT_EQ(get("nodes", {{"search", "gpu[1-999999999]"}}).status, 400);
}

TEST_F(ApiOnModel, EventsAreChosenByEitherEndAndByTime) {
  exporter_.sweep(2);
  fabric_.add(tree_.hosts[1], model::kSymbolErrors, 1);
  exporter_.sweep(3);
  const std::string between = std::to_string(exporter_.snapshot().time);
  exporter_.sweep(2);
  fabric_.add({tree_.leaves[1], 1}, model::kSymbolErrors, 2);
  exporter_.sweep(2);

  const auto increases = [&](const HttpFields& query) {
    std::string all;
    const auto answer = json("events", query);
    for (const auto& event : answer["events"]) all += event["increase"].dump();
    return all;
  };
  EXPECT_EQ(increases({{"node", "leaf0"}, {"limit", "1"}}), "1");
  EXPECT_EQ(increases({{"node", "host[1-2]"}}), "12");
  EXPECT_EQ(increases({{"node", "leaf1 port 1"}}), "2");
  EXPECT_EQ(increases({{"node", "leaf1 port 2"}}), "");
  EXPECT_EQ(increases({{"since", between}}), "2");
  EXPECT_EQ(increases({{"until", between}}), "1");
  EXPECT_EQ(get("events", {{"node", "leaf"}}).status, 404);
  EXPECT_EQ(get("events", {{"since", "1798886712"}}).status, 400);
  EXPECT_EQ(get("events", {{"until", "noon"}}).status, 400);
}

TEST_F(ApiOnModel, ADownLinkKeepsItsTimeOfFailure) {
  const PortKey uplink = {tree_.leaves[1], 4};
  exporter_.sweep(2);
  const UnixMillis last_up = exporter_.snapshot().time;
  fabric_.unplug(uplink);
  exporter_.run_for(std::chrono::hours(3));

  for (const PortKey end : {uplink, PortKey{tree_.spines[1], 2}}) {
    const auto link = link_at(end);
    EXPECT_EQ(link["end"]["guid"], format_guid(end.guid));
    EXPECT_EQ(link["ports"].size(), 2U);
    EXPECT_EQ(link["findings"][0]["kind"], "down");
    EXPECT_NEAR(link["findings"][0]["details"]["since"].get<double>(), last_up + 30'000, 30'000);
    EXPECT_EQ(link["events"][0]["kind"], "link_down");
  }
  EXPECT_EQ(get("link", {{"node", "leaf1"}, {"port", "99"}}).status, 404);
  EXPECT_EQ(get("link", {{"node", "leaf[0-1]"}, {"port", "1"}}).status, 400);
  EXPECT_EQ(get("link", {{"node", "leaf1"}}).status, 400);
}

TEST_F(ApiOnModel, ChartsKeepTheLatestPointsInOrderWhilePortsComeAndGo) {
  const PortKey end = {tree_.leaves[1], 3};
  const PortKey new_port = {tree_.leaves[0], 5};
  fabric_.set_rate(end, model::kTransmitWords, 25e9 / 4 / 2);
  fabric_.set_rate(end, model::kTransmitWait, 25e9 / 8 / 1000 * 5);
  exporter_.sweep();
  EXPECT_TRUE(link_at(end)["ports"][0]["chart"].empty());
  constexpr std::size_t kRounds = PortCharts::kPoints + 6;
  for (std::size_t round = 1; round <= kRounds; ++round) {
    if (round == 15) fabric_.add_host("late", new_port);
    fabric_.add(end, model::kSymbolErrors, round);
    exporter_.sweep(PortCharts::kSweepsPerPoint);
  }

  const auto ports = link_at(end)["ports"];
  ASSERT_EQ(ports[0]["chart"].size(), PortCharts::kPoints);
  std::size_t errors = kRounds - PortCharts::kPoints;
  for (const auto& point : ports[0]["chart"]) {
    EXPECT_EQ(point["errors"], ++errors);
    EXPECT_EQ(point["load"], 0.5);
    EXPECT_EQ(point["waiting"], 0.005);
  }
  EXPECT_EQ(ports[0]["chart"].back()["before"], exporter_.snapshot().time);
  EXPECT_EQ(ports[1]["chart"].back()["errors"], 0);
  const std::size_t since_plugged = link_at(new_port)["ports"][0]["chart"].size();
  EXPECT_GT(since_plugged, 0U);
  EXPECT_LE(since_plugged, kRounds - 15);
}

TEST_F(ApiOnModel, APortThatAppearsBetweenTwoPointsHasALoadButNoChart) {
  const PortKey new_port = {tree_.leaves[0], 5};
  exporter_.sweep();
  fabric_.add_host("late", new_port);
  fabric_.set_rate(new_port, model::kTransmitWords, 1e9);
  exporter_.monitor().discover_now();
  exporter_.sweep(PortCharts::kSweepsPerPoint - 1);

  const auto port = link_at(new_port)["ports"][0];
  EXPECT_NEAR(port["transmit_bytes_per_second"].get<double>(), 4e9, 1e6);
  EXPECT_TRUE(port["chart"].empty());
}

TEST_F(ApiOnModel, AFullWaitRegisterIsAGapInTheChart) {
  exporter_.sweep(2);
  auto snapshot = std::make_shared<FabricSnapshot>(exporter_.snapshot());
  const PortRow& row = snapshot->ports.front();
  snapshot->notes = {{.row = 0, .counter = model::kTransmitWait, .saturated = true}};
  snapshot->stats.sweeps += PortCharts::kSweepsPerPoint;
  api_.observe(*snapshot);
  const auto ports = link_at(row.key())["ports"];
  EXPECT_TRUE(ports[0]["chart"].at(0)["waiting"].is_null());
  EXPECT_EQ(ports[1]["chart"].at(0)["waiting"], 0);
}

}  // namespace
}  // namespace ibfabric
