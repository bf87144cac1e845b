#include "fabric/mad/pipeline.h"

#include <gtest/gtest.h>

#include "fabric/topology/routes.h"
#include "tests/model/agents.h"
#include "tests/model/attachment.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

const Mad kCountersGet = Mad::performance(Method::kGet, PerformanceAttribute::kPortCounters, 1);
const Mad kCountersSet = Mad::performance(Method::kSet, PerformanceAttribute::kPortCounters, 1);
const Mad kNodeInfoGet = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, {});

class PipelineTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(pipeline.open(), std::nullopt); }

  Task<Reply> ask(PortKey port, Mad mad, Priority priority = Priority::kSweep,
                  Retry retry = Retry::kYes) {
    if (mad.is_subnet()) {
      const Route route = routes.to(port).value_or(Route());
      mad = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, route);
    }
    const Lid lid = mad.is_subnet() ? kPermissiveLid : fabric.lid_of(port);
    const Reply reply = co_await pipeline.request(lid, mad, priority, retry);
    ++completions;
    co_return reply;
  }

  Outcome outcome_of(const Mad& mad) { return pipeline.run(ask(host, mad)).outcome; }

  // Each host in turn gets all of its requests.
  std::vector<Task<Reply>> ask_every_host(const Mad& mad, int times,
                                          Priority priority = Priority::kSweep) {
    std::vector<Task<Reply>> tasks;
    for (const PortKey port : tree.hosts) {
      for (int i = 0; i < times; ++i) tasks.push_back(ask(port, mad, priority));
    }
    return tasks;
  }

  std::vector<Reply> finish(std::vector<Task<Reply>> tasks) {
    std::vector<Reply> replies;
    replies.reserve(tasks.size());
    for (Task<Reply>& task : tasks) replies.push_back(pipeline.run(std::move(task)));
    return replies;
  }

  void run_for(Duration duration) {
    for (const Instant end = fabric.now() + duration; fabric.now() < end;) pipeline.run_once(end);
  }

  // Changes the first `times` replies.
  void spoil(int times, const std::function<void(const model::Request&, Mad&)>& change) {
    wire.tamper = [=](const model::Request& request, Mad& reply) mutable {
      if (times-- > 0) change(request, reply);
      return true;
    };
  }

  void answer_with(std::uint16_t status, int times) {
    spoil(times, [status](const model::Request& request, Mad& reply) {
      reply = model::reply_to(request.mad, status);
    });
  }

  model::FabricModel fabric;
  model::Tree tree{fabric, {.hosts_per_leaf = 16}};
  PortKey host = tree.hosts[1];
  model::Attachment wire{fabric, tree.hosts[0]};
  Routes routes{wire.walk()};
  Pipeline pipeline{wire, {.window = 8, .smp_window = 3, .window_per_destination = 2}};
  std::size_t completions = 0;
};

TEST_F(PipelineTest, FillsEachWindowAndNoMore) {
  auto performance = ask_every_host(kCountersGet, 5);
  finish(ask_every_host(kNodeInfoGet, 5));
  finish(std::move(performance));

  EXPECT_EQ(wire.load.performance.peak_in_flight, 8);
  EXPECT_EQ(wire.load.performance.peak_per_destination, 2);
  EXPECT_EQ(wire.load.subnet.peak_in_flight, 3);
  EXPECT_EQ(pipeline.stats().by_class[kPerformanceClass].sent, 160);
  EXPECT_EQ(pipeline.stats().by_class[kSubnetClass].sent, 160);
}

TEST_F(PipelineTest, ASilentDestinationDoesNotHoldUpTheOthers) {
  fabric.node(tree.hosts[0].guid).hang();
  const Instant start = fabric.now();
  auto tasks = ask_every_host(kCountersGet, 20);

  EXPECT_TRUE(pipeline.run(std::move(tasks.back())).ok());
  EXPECT_LT(fabric.now() - start, 100ms);
}

TEST_F(PipelineTest, BackgroundRequestsLeaveHalfOfTheWindowFree) {
  const auto background = ask_every_host(kCountersGet, 5, Priority::kBackground);
  run_for(200us);
  EXPECT_EQ(wire.load.performance.peak_in_flight, 4);

  const Instant start = fabric.now();
  pipeline.run(ask(tree.hosts.back(), kCountersGet));
  EXPECT_EQ(fabric.now() - start, 2 * wire.latency);
}

TEST_F(PipelineTest, UrgentRequestsOvertakeTheSweep) {
  const auto sweep = ask_every_host(kCountersGet, 5);

  pipeline.run(ask(tree.hosts.back(), kCountersGet, Priority::kUrgent));

  EXPECT_LE(completions, 16);
}

TEST_F(PipelineTest, NoPriorityStarvesAnother) {
  pipeline.set_options({.max_per_second = 100});
  const auto urgent = ask_every_host(kCountersGet, 50, Priority::kUrgent);
  for (const Priority priority : {Priority::kSweep, Priority::kBackground}) {
    const Instant start = fabric.now();
    pipeline.run(ask(host, kCountersGet, priority));
    pipeline.run(ask(host, kNodeInfoGet, priority));
    EXPECT_LT(fabric.now() - start, 200ms);
  }
}

TEST_F(PipelineTest, AnAgentThatTurnsSlowIsStillHeardAndThenAskedOnce) {
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
  fabric.node(host.guid).service_time = 350ms;
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
  wire.load = {};
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
  EXPECT_EQ(wire.load.performance.sent, 1);
}

TEST_F(PipelineTest, DeadNodesGiveUpTheirPlacesBeforeTheirTimeout) {
  for (std::size_t i = 0; i < 8; ++i) fabric.node(tree.hosts[i].guid).performance_silent = true;
  const Instant start = fabric.now();
  auto tasks = ask_every_host(kCountersGet, 1);
  EXPECT_TRUE(pipeline.run(std::move(tasks.back())).ok());
  EXPECT_LT(fabric.now() - start, 450ms);
}

TEST_F(PipelineTest, KeepsToTheCapOverBothClassesAndAfterIdling) {
  pipeline.set_options({.max_per_second = 100});
  run_for(1min);
  const Instant start = fabric.now();

  auto subnet = ask_every_host(kNodeInfoGet, 5);
  finish(ask_every_host(kCountersGet, 10));
  finish(std::move(subnet));

  EXPECT_LE(wire.load.performance.peak_per_second, 102);
  EXPECT_NEAR(to_seconds(fabric.now() - start), 4.8, 0.1);
}

TEST_F(PipelineTest, RetriesAGetButNeverASet) {
  fabric.node(host.guid).hang();

  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kTimeout);
  EXPECT_EQ(wire.load.performance.sent, 3);
  EXPECT_EQ(outcome_of(kCountersSet), Outcome::kTimeout);
  EXPECT_EQ(wire.load.performance.sent, 4);
  pipeline.run(ask(host, kCountersGet, Priority::kSweep, Retry::kNo));
  EXPECT_EQ(wire.load.performance.sent, 5);
}

TEST_F(PipelineTest, GivesUpByItselfWhenNoTimeoutIsReported) {
  wire.faults = {.loss = 1, .unreported_loss = 1};
  const Instant start = fabric.now();

  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kTimeout);
  EXPECT_GE(fabric.now() - start, 600ms);
  EXPECT_LT(fabric.now() - start, 4s);
}

TEST_F(PipelineTest, WaitsBeforeAskingABusyAgentAgain) {
  answer_with(model::status::kBusy, 2);
  const Instant start = fabric.now();
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
  EXPECT_GT(fabric.now() - start, 1ms);

  answer_with(model::status::kBusy, 100);
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kBusy);
}

TEST_F(PipelineTest, ABadStatusIsFinal) {
  answer_with(model::status::kUnsupported, 1);
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kUnsupported);
  answer_with(model::status::kInvalidValue, 1);
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kRejected);

  EXPECT_EQ(wire.load.performance.sent, 2);
}

TEST_F(PipelineTest, AReplyAboutAnotherAttributeIsNotTaken) {
  spoil(100, [](const model::Request&, Mad& reply) { reply.bytes[17] = 0x1D; });

  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kMalformed);
}

TEST_F(PipelineTest, FollowsARedirectOnceAndRemembersIt) {
  fabric.node(host.guid).redirect_qp = 77;

  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
  EXPECT_EQ(outcome_of(kCountersSet), Outcome::kOk);
  EXPECT_EQ(outcome_of(kNodeInfoGet), Outcome::kOk);

  EXPECT_EQ(wire.load.performance.sent, 3);
  EXPECT_EQ(wire.load.sets.at(0).to.queue_pair, 77);
}

TEST_F(PipelineTest, ForgetsARedirectThatNoLongerAnswers) {
  fabric.node(host.guid).redirect_qp = 77;
  outcome_of(kCountersGet);
  fabric.node(host.guid).redirect_qp = 0;

  outcome_of(kCountersGet);

  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
}

TEST_F(PipelineTest, RefusesRedirectsThatLoopOrLeadNowhere) {
  for (const Lid lid : {fabric.lid_of(host), Lid{0xC001}}) {
    spoil(100, [lid](const model::Request& request, Mad& reply) {
      reply = model::redirect_reply(request.mad, lid, 1);
    });
    EXPECT_EQ(outcome_of(kCountersGet), Outcome::kBadRedirect);
  }
  EXPECT_LT(wire.load.performance.sent, 20);
}

TEST_F(PipelineTest, SendsTheManagementKey) {
  fabric.node(host.guid).m_key = 42;
  EXPECT_EQ(outcome_of(kNodeInfoGet), Outcome::kTimeout);

  pipeline.set_options({.m_key = 42});
  EXPECT_EQ(outcome_of(kNodeInfoGet), Outcome::kOk);
}

TEST_F(PipelineTest, EachRequestGetsItsOwnReplyOnceOnABadWire) {
  wire.faults = {.loss = 0.1,
                 .unreported_loss = 0.3,
                 .send_failure = 0.05,
                 .duplicate = 0.3,
                 .busy = 0.1,
                 .delayed = 0.3};

  const std::vector<Reply> replies = finish(ask_every_host(kNodeInfoGet, 20));
  run_for(5s);

  EXPECT_EQ(completions, replies.size());
  EXPECT_GT(std::ranges::count_if(replies, &Reply::ok), replies.size() / 2);
  EXPECT_GT(pipeline.stats().unmatched_replies, 0);
  for (std::size_t i = 0; i < replies.size(); ++i) {
    ASSERT_TRUE(!replies[i].ok() || replies[i].mad.get(at_byte(12, 64)) == tree.hosts[i / 20].guid);
  }
}

TEST_F(PipelineTest, CancelledRequestsKeepTheirPlaceInTheWindow) {
  for (int round = 0; round < 10; ++round) {
    const auto cancelled = ask_every_host(kCountersGet, 1);
    run_for(1us);
  }
  run_for(1s);

  EXPECT_EQ(completions, 0);
  EXPECT_EQ(wire.load.performance.sent, 8);
  EXPECT_EQ(outcome_of(kCountersGet), Outcome::kOk);
}

TEST_F(PipelineTest, SleepersWakeInOrderUnlessCancelled) {
  std::vector<Duration> woken;
  const Instant start = fabric.now();
  const auto nap = [&](Duration length) -> Task<> {
    co_await pipeline.sleep_for(length);
    woken.push_back(fabric.now() - start);
  };
  const std::array tasks = {nap(3s), nap(1s)};
  { const Task<> cancelled = nap(2s); }

  run_for(5s);

  EXPECT_EQ(woken, (std::vector<Duration>{1s, 3s}));
}

TEST_F(PipelineTest, ALostDeviceFailsEverythingUntilReopened) {
  auto tasks = ask_every_host(kCountersGet, 2);
  run_for(1us);
  wire.remove_device();

  for (const Reply& reply : finish(std::move(tasks))) {
    EXPECT_EQ(reply.outcome, Outcome::kDeviceLost);
  }
  EXPECT_FALSE(pipeline.is_open());
  EXPECT_EQ(pipeline.open(), "no InfiniBand device");

  wire.restore_device();
  EXPECT_EQ(pipeline.open(), std::nullopt);
  EXPECT_TRUE(std::ranges::all_of(finish(ask_every_host(kCountersGet, 2)), &Reply::ok));
}

}  // namespace
}  // namespace ibfabric
