#include "exporter/log.h"

#include <gmock/gmock.h>

#include <sstream>

#include "exporter/logging/event_log.h"
#include "exporter/logging/sweep_log.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Without their times.
std::vector<std::string> lines_logged_by(const std::function<void()>& act) {
  testing::internal::CaptureStderr();
  act();
  std::istringstream log(testing::internal::GetCapturedStderr());
  std::vector<std::string> lines;
  for (std::string line; std::getline(log, line);) lines.push_back(line.substr(line.find(' ') + 1));
  return lines;
}

TEST(Log, TextFromOutsideStaysInsideItsField) {
  const LogFields fields = {{"name", "a\" b=\\\n\x1B[2J\xFF{}"},
                            {"plain", "leaf-1"},
                            {"empty", ""},
                            {"count", ~std::uint64_t{0}},
                            {"seconds", 0.25}};
  EXPECT_EQ(format_log_line(LogFormat::kLogfmt, 1'700'000'000'050, LogLevel::kWarn, "a b", fields),
            R"(time=2023-11-14T22:13:20.050Z level=warn msg="a b" )"
            R"(name="a\" b=\\\n\u001b[2J\ufffd{}" plain=leaf-1 empty="" )"
            R"(count=18446744073709551615 seconds=0.25)");
  EXPECT_EQ(format_log_line(LogFormat::kJson, 1'700'000'000'050, LogLevel::kWarn, "a b", fields),
            R"({"time":"2023-11-14T22:13:20.050Z","level":"warn","msg":"a b",)"
            R"("name":"a\" b=\\\n\u001b[2J\ufffd{}","plain":"leaf-1","empty":"",)"
            R"("count":18446744073709551615,"seconds":0.25})");
}

TEST(Log, ALastingProblemIsLoggedOnce) {
  ProblemLog log("bad", "good");
  const auto lines = lines_logged_by([&] {
    for (const char* problem : {"", "a", "a", "b", "b", "", ""}) log.update(problem);
  });
  EXPECT_THAT(lines, ElementsAre("level=warn msg=bad problem=a", "level=warn msg=bad problem=b",
                                 "level=info msg=good"));
}

TEST(Log, FailingPortsAreSummarisedWhenTheirNumberChanges) {
  FabricSnapshot snapshot{.topology = std::make_shared<Topology>()};
  SweepLog log;
  const auto lines = lines_logged_by([&] {
    for (const std::uint64_t failed : {0, 2, 2, 2, 0, 0}) {
      ++snapshot.stats.sweeps;
      snapshot.stats.ports_failed = failed;
      snapshot.stats.mads.by_class[kPerformanceClass]
          .outcomes[static_cast<int>(Outcome::kTimeout)] += 3 * failed;
      log.update(snapshot);
    }
  });
  EXPECT_THAT(lines,
              ElementsAre(HasSubstr("ports_failed=2 timeout=6"), HasSubstr("no port fails")));
}

class FabricEvents : public testing::Test {
 protected:
  FabricEvents() {
    topology_.nodes[1].name = "leaf 1";
    topology_.nodes[2].name = "host";
  }

  std::vector<std::string> record(const std::vector<FabricEvent>& events, Duration at) {
    return lines_logged_by([&] { log_.record(events, topology_, Instant(1h + at)); });
  }

  const FabricEvent errors_{
      EventKind::kErrors, {1, 7}, {2, 1}, 1000, 16'000, counter_named("symbol_errors"), 42};
  Topology topology_;
  EventLog log_;
};

TEST_F(FabricEvents, NameTheCounterTheIncreaseBothEndsAndBothTimes) {
  EXPECT_THAT(
      record({errors_}, 0s),
      ElementsAre(R"(level=warn msg="fabric event" event=errors counter=symbol_errors increase=42 )"
                  R"(node_name="leaf 1" guid=0x0000000000000001 port=7 remote_node_name=host )"
                  "remote_guid=0x0000000000000002 remote_port=1 after=1970-01-01T00:00:01.000Z "
                  "before=1970-01-01T00:00:16.000Z"));
}

TEST_F(FabricEvents, BeyondTheRateAreCountedAndStillKept) {
  log_.configure({.lines_per_minute = 6, .kept = 25});
  const std::vector<FabricEvent> ten(10, errors_);
  const auto first = record(ten, 0s);
  ASSERT_EQ(first.size(), 7U);
  EXPECT_THAT(first.back(), HasSubstr("suppressed=4"));
  EXPECT_EQ(record(ten, 5s).size(), 0U);
  EXPECT_EQ(record(ten, 30s).size(), 3U + 1);
  EXPECT_EQ(log_.suppressed(), 4U + 10 + 7);
  const std::vector<LoggedEvent> recent = log_.recent();
  ASSERT_EQ(recent.size(), 25U);
  EXPECT_EQ(recent.front().sequence, 6U);
  EXPECT_EQ(recent.back().sequence, 30U);
  EXPECT_EQ(recent.back().remote_node_name, "host");
}

TEST_F(FabricEvents, AStormOfErrorsDoesNotHideALinkChange) {
  log_.configure({.lines_per_minute = 2, .kept = 2});
  std::vector<FabricEvent> storm(100, errors_);
  storm[50].kind = EventKind::kLinkDown;
  EXPECT_THAT(record(storm, 0s), testing::Contains(HasSubstr("event=link_down")));
  EXPECT_EQ(log_.recent().back().event.kind, EventKind::kLinkDown);
}

}  // namespace
}  // namespace ibfabric
