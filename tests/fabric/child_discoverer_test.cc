#include "fabric/discovery/child_discoverer.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <filesystem>
#include <thread>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// A shell script stands in for the child, which answers on descriptor 0. The transport is never
// opened.
class DiscoveryChild : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child is left";
    EXPECT_EQ(open_descriptors(), descriptors_before);
  }

  static long open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  }

  static DiscoveryOptions script(const std::string& text, Duration deadline = 1min) {
    return {.deadline = deadline, .command = {"/bin/sh", "-c", "cat >/dev/null; " + text}};
  }

  static std::string print(std::string_view bytes) {
    std::string command = "printf '";
    for (const unsigned char byte : bytes) command += fmt::format("\\{:03o}", byte);
    return command + "' >&0";
  }

  DiscoveryResult discover(DiscoveryOptions options) {
    ChildDiscoverer discoverer(transport, std::move(options));
    discoverer.start();
    std::optional<DiscoveryResult> result;
    while (!(result = discoverer.poll())) std::this_thread::sleep_for(1ms);
    EXPECT_FALSE(discoverer.poll().has_value());
    return *result;
  }

  static std::string one_node() {
    Topology topology;
    topology.nodes[7] = {.guid = 7, .description = "seven"};
    std::string bytes;
    MessageWriter out(bytes);
    topology.encode(out);
    return bytes;
  }

  UmadTransport transport{{}};
  long descriptors_before = open_descriptors();
};

TEST_F(DiscoveryChild, AnswersApartFromWhatItPrints) {
  const DiscoveryResult result =
      discover(script("echo chatter; echo more >&2; " + print(one_node())));

  EXPECT_EQ(result.problem, "");
  EXPECT_EQ(result.topology.nodes.at(7).description, "seven");
}

TEST_F(DiscoveryChild, ThatAbortsIsAProblemEvenAfterAnswering) {
  const DiscoveryResult result =
      discover(script(print(one_node()) + "; ulimit -c 0; kill -ABRT $$"));

  EXPECT_THAT(result.problem, HasSubstr("crashed with signal 6"));
  EXPECT_TRUE(result.topology.nodes.empty());
}

TEST_F(DiscoveryChild, ThatHangsIsStoppedAtTheDeadline) {
  for (const char* hang : {"exec sleep 600", "exec sleep 600 <&-"}) {
    EXPECT_THAT(discover(script(hang, 50ms)).problem, HasSubstr("stopped after 0.05 s"));
  }
}

TEST_F(DiscoveryChild, ThatTalksNonsenseIsAProblem) {
  for (const std::string& answer :
       {std::string(), std::string("hello, world"), one_node().substr(0, 9)}) {
    EXPECT_THAT(discover(script(print(answer))).problem, HasSubstr("damaged answer"));
  }
}

TEST_F(DiscoveryChild, ThatFailsOrCannotStartIsAProblem) {
  EXPECT_THAT(discover(script("exit 1")).problem, HasSubstr("no answer from the local port"));
  EXPECT_THAT(discover({.command = {"/no/such/program"}}).problem, HasSubstr("cannot start"));
}

TEST_F(DiscoveryChild, DoesNotOutliveItsOwnerOrTheNextStart) {
  ChildDiscoverer discoverer(transport, script("exec sleep 600"));
  discoverer.start();
  discoverer.start();

  EXPECT_FALSE(discoverer.poll().has_value());
}

}  // namespace
}  // namespace ibfabric
