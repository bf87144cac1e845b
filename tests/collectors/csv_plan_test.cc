#include <fmt/format.h>
#include <gmock/gmock.h>

#include "collectors/links/expected_topology.h"
#include "tests/input_errors.h"

namespace ibfabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> cables_in(const std::string& text) {
  std::vector<std::string> shown;
  for (const auto& [row, ends, width, speed] :
       parse_expected_topology(TextFile("plan", text)).cables) {
    shown.push_back(fmt::format("{}|{}|{} {}|{}|{} {} {}", ends[0].name, ends[0].port,
                                ends[0].panel, ends[1].name, ends[1].port, ends[1].panel,
                                name_of(width), name_of(speed)));
  }
  return shown;
}

std::string error_of_rows(const std::string& rows) {
  return input_error_of([&] { cables_in("Pod 1\n\nfrom,port,to,port,rate\n" + rows); });
}

TEST(CsvPlan, ReadsAlikeHoweverItWasSaved) {
  for (const char* text : {
           "From,From port,To,To port,Rate\nleaf,1/12/2,gpu,1,4xNDR",
           "\xEF\xBB\xBF\"From\";\"From port\";To;To port;Rate\r\nleaf;1/12/2;gpu;1;4x ndr\r\n",
           "sep=;\nPod 1, v2;;\n;;\nName;Port;Name;Port;Speed\n;;;;\nRack "
           "1\nleaf;'1/12/2;gpu;1;4xNDR",
           "dst_port\tdst\tsrc_rack\tsrc\tsrc_port\trate\r1\t gpu \t7\tleaf\tIB1/12/2\t4xNDR\r",
           "Note,Switch,Port,Host,Port,Rate\n\"a "
           "\"\"b\"\",\nc\",leaf,1/12/2,gpu,1,4xNDR\n,leaf,2,,\n"
           "Note,Switch,Port,Host,Port,Rate\n",
       }) {
    EXPECT_THAT(cables_in(text), ElementsAre("leaf|0|1/12/2 gpu|1| 4x NDR")) << text;
  }
}

TEST(CsvPlan, TakesPartsOfARateAndADeviceForAPort) {
  EXPECT_THAT(
      cables_in("a,a port,b,b port,rate\nl,1,g,mlx5_0,XDR\nl,2,h,,HDR100\nl,3,i,2,2x\n"),
      ElementsAre("l|1| g mlx5_0|0| unknown XDR", "l|2| h|0| 2x HDR", "l|3| i|2| 2x unknown"));
}

TEST(CsvPlan, NamesTheBadRow) {
  EXPECT_THAT(error_of_rows("a,1/12/2002,b,1\n"), HasSubstr("plan:4: cannot read the port"));
  EXPECT_THAT(error_of_rows("a,0,b,1\n"), HasSubstr("plan:4: cannot read the port"));
  EXPECT_THAT(error_of_rows("a,1,b,1\n,2,c,1\n"), HasSubstr("plan:5: has a port with no name"));
  for (const std::string rate : {"400G", "3xNDR", "4xZDR"})
    EXPECT_THAT(error_of_rows("a,1,b,1," + rate), HasSubstr("plan:4: cannot read the rate"));
  EXPECT_THAT(error_of_rows("a,1,b,1\na,2,c,1,,\"open\na,3,d,1\n"),
              HasSubstr("plan:5: has a stray quote"));
  EXPECT_THAT(error_of_rows(""), HasSubstr("holds no cable"));
  EXPECT_THAT(input_error_of([] { cables_in("x,y\n1,2\n"); }), HasSubstr("From, From port, To"));
}

}  // namespace
}  // namespace ibfabric
