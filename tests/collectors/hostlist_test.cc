#include "collectors/text/hostlist.h"

#include <gmock/gmock.h>

#include "tests/input_errors.h"

namespace ibfabric {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string hostlist_error(const std::string& list) {
  return input_error_of([&] { expand_hostlist(list); });
}

TEST(Hostlist, ExpandsRangesInOrder) {
  EXPECT_THAT(expand_hostlist("login1"), ElementsAre("login1"));
  EXPECT_THAT(expand_hostlist("gpu[08-10,3],login1"),
              ElementsAre("gpu08", "gpu09", "gpu10", "gpu3", "login1"));
  EXPECT_THAT(expand_hostlist("n[9-10]"), ElementsAre("n9", "n10"));
  EXPECT_THAT(expand_hostlist("r[1-2]n[1,3]-ib"),
              ElementsAre("r1n1-ib", "r1n3-ib", "r2n1-ib", "r2n3-ib"));
  EXPECT_THAT(expand_hostlist(" a b,,c\n"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(expand_hostlist("n[4294967295]"), ElementsAre("n4294967295"));
}

TEST(Hostlist, SaysWhatIsMalformed) {
  EXPECT_THAT(hostlist_error(" ,"), HasSubstr("names no host"));
  EXPECT_THAT(hostlist_error("gpu[1-3"), HasSubstr("a [ with no ]"));
  EXPECT_THAT(hostlist_error("gpu1]"), HasSubstr("a ] with no ["));
  for (const std::string range : {"", "3-1", "1-", "-1", "a", "1,", "1-2-3", "[1", "4294967296"})
    EXPECT_THAT(hostlist_error("n[" + range + "]"), HasSubstr("rising range")) << range;
}

TEST(Hostlist, RefusesOversizedLists) {
  EXPECT_EQ(expand_hostlist("r[1-256]n[1-256]").size(), 65'536);
  for (const char* list : {"r[1-256]n[1-257]", "n[0-4294967295]", "n[1-65536],x", "n[1-65536,1]"})
    EXPECT_THAT(hostlist_error(list), HasSubstr("more than 65536 names")) << list;
  EXPECT_THAT(hostlist_error(std::string(255, 'n') + "[1]"), HasSubstr("more than 255 bytes"));
}

}  // namespace
}  // namespace ibfabric
