#include "collectors/links/expected_topology.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/input_errors.h"

namespace ibfabric {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kSwitchLine =
    "Switch\t8 \"S-00000000000000a0\"\t\t# \"leaf\" base port 0 lid 1\n";
const std::string kCleanTopology =
    "#\n# Topology file: generated on Mon\n\nvendid=0x2c9\nswitchguid=0xa0(a0)\n" + kSwitchLine +
    "[3]\t\"H-00000000000000b0\"[2](b2) \t\t# \"4xSDR host \" lid 2 2xHDR\n"
    "\ncaguid=0xb0\nCa\t2 \"H-00000000000000b0\"\t\t# \"4xSDR host \"\n"
    "[2](b2) \t\"S-00000000000000a0\"[3]\t\t# lid 2 lmc 0 \"leaf\" lid 1 2xHDR\n";

std::string links_in(const std::string& text) {
  const ExpectedTopology topology = parse_expected_topology(TextFile("net", text));
  std::string summary;
  for (const auto& [end, link] : topology.links) {
    const ExpectedNode& node = topology.nodes.at(end.guid);
    summary += fmt::format("{} '{}' {:x}/{}-{:x}/{} {}{};", name_of(node.type), node.description,
                           end.guid, end.port, link.peer.guid, link.peer.port, name_of(link.width),
                           name_of(link.speed));
  }
  return summary;
}

TEST(ExpectedTopology, ReadsAlikeHoweverItWasSaved) {
  const std::string expected =
      "switch 'leaf' a0/3-b0/2 2xHDR;adapter '4xSDR host' b0/2-a0/3 2xHDR;";
  EXPECT_EQ(links_in(kCleanTopology), expected);
  EXPECT_EQ(
      links_in("[root@head ~]# ibnetdiscover\nibwarn: [7] mad_rpc: failed\n[1] 4242\n" +
               kCleanTopology + "[root@head ~]# \n[1]+ Done\nhead% exit\nScript done [CODE=\"0\"]"),
      expected);
  EXPECT_EQ(
      links_in("\xEF\xBB\xBF  Switch 8 \"S-00000000000000A0\" # \"leaf\"\r\n"
               "  [3] \"H-00000000000000B0\"[2] # \"4xSDR host\" lid 2 2XHDR # was \"old\"\r\n"),
      expected);
  EXPECT_EQ(
      links_in("Chassis 1 (guid 0xa0)\n" + kSwitchLine +
               "[3][ext 9]\t\"H-00000000000000b0\"[2](b2) # \"4xSDR host\" lid 2 2xHDR s=1 w=16\n"
               "Non-Chassis Nodes\n"),
      expected);
}

TEST(ExpectedTopology, NeedsNoCommentsAndKnowsRouters) {
  EXPECT_EQ(links_in("Rt 2 \"R-00000000000000c0\"\n[1](c1) \"S-00000000000000a0\"[4]"),
            "switch '' a0/4-c0/1 unknownunknown;router '' c0/1-a0/4 unknownunknown;");
}

TEST(ExpectedTopology, NamesTheBadLine) {
  for (const char* bad : {"[1] \"H-00000000000000b0\"", "[1] \"H-00000000000b0\"[1]",
                          "[0] \"H-00000000000000b0\"[1]", "[9] \"H-00000000000000b0\"[1]",
                          "[1] \"H-00000000000000b0\"[256]", "[1] \"S-00000000000000a0\"[1]",
                          "Switch many \"S-00000000000000a1\"", "Swich 8 \"S-00000000000000a1\""}) {
    EXPECT_THAT(input_error_of([&] { links_in(kSwitchLine + bad + "\n"); }), StartsWith("net:2: "))
        << bad;
  }
}

TEST(ExpectedTopology, RefusesACableWhoseTwoLinesDisagree) {
  EXPECT_THAT(input_error_of([] { links_in(kCleanTopology + "[1] \"S-00000000000000a0\"[3]\n"); }),
              AllOf(StartsWith("net:12: "), HasSubstr("line 7")));
}

TEST(ExpectedTopology, RefusesAFileWithoutLinks) {
  EXPECT_THAT(input_error_of([] { links_in(""); }), HasSubstr("no link"));
  EXPECT_THAT(input_error_of([] { links_in("SW 13 3 0xa0 4x FDR - CA 9 1 0xb1 ( 'a' - 'b' )"); }),
              HasSubstr("--ports"));
}

TEST(ExpectedTopology, ReadsFilesOfRealFabrics) {
  const char* data = std::getenv("IBFABRIC_TEST_DATA");
  if (data == nullptr) GTEST_SKIP() << "IBFABRIC_TEST_DATA is not set";
  const std::map<std::string, std::size_t> linked_ports = {
      {"mixed-speeds", 32}, {"two-port-adapters", 384}, {"ndr", 2228}, {"selene-compute", 25704}};
  for (const auto& [name, ports] : linked_ports) {
    const auto links =
        read_expected_topology(fmt::format("{}/topologies/{}.net", data, name)).links;
    EXPECT_EQ(links.size(), ports) << name;
    for (const auto& [end, link] : links)
      ASSERT_TRUE(bytes_per_second(link.width, link.speed)) << name;
  }
}

}  // namespace
}  // namespace ibfabric
