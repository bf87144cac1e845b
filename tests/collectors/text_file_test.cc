#include "collectors/text/text_file.h"

#include <gmock/gmock.h>

#include "collectors/text/node_name_map.h"
#include "tests/input_errors.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

TEST(TextFile, HasOneKindOfLineEndAndNoByteOrderMark) {
  const TextFile file("f", "\xEF\xBB\xBFone\r\ntwo\r\r\n\nfour\rfive");
  EXPECT_EQ(file.content(), "one\ntwo\n\nfour\nfive");
  EXPECT_EQ(file.lines().back().number, 5U);
}

TEST(TextFile, RefusesWhatIsNotText) {
  EXPECT_THAT(input_error_of([] {
                TextFile("f", std::string("\xFF\xFE"
                                          "a\0",
                                          4))
                    .refuse_binary();
              }),
              AllOf(StartsWith("f:1: "), HasSubstr("UTF-8")));
}

TEST(TextFile, NamesAFileThatIsTooLargeOrUnreadable) {
  const ScratchDirectory scratch;
  const std::string path = scratch.write("large", std::string(kMebibyte + 1, 'a'));
  EXPECT_EQ(TextFile::read(path, kMebibyte + 1).content().size(), kMebibyte + 1);
  EXPECT_THAT(input_error_of([&] { TextFile::read(path, kMebibyte); }),
              AllOf(StartsWith(path), HasSubstr("1 MiB")));
  EXPECT_THAT(input_error_of([&] { TextFile::read(path + "x", 1); }), HasSubstr("No such file"));
  EXPECT_THAT(input_error_of([&] { TextFile::read(scratch.path(), 1); }),
              HasSubstr("Is a directory"));
}

TEST(TextFile, DropsATerminalsEscapeSequencesAndKeepsTheLineNumbers) {
  const TextFile file("f",
                      "\x1B[?2004h\x1B]0;me@head: ~\a\x1B[01;32mme\x1B(B\x1B[m$ cat\r\n"
                      "\x1B[?2004l\rone\r\n\x1B]7;file:///\x1B\\two\x1B]0;open\nthree\x1B");
  EXPECT_EQ(file.content(), "me$ cat\none\ntwo\nthree");
}

TEST(ShownText, IsValidUtf8OnOneLine) {
  EXPECT_EQ(without_controls("n\u0153ud\t\xFF\r\xC2\x9B\u2028!\xE2\x82"),
            "n\u0153ud \uFFFD   !\uFFFD");
}

TEST(SpreadsheetText, MarksOnlyWhatWouldNotStayText) {
  for (const char* name : {"", "gpu-01 mlx5_0", "MF0;leaf:MQM8700/U1", "a=b+c@d \"e\"", "\u00E9"}) {
    EXPECT_EQ(spreadsheet_text(name), name);
  }
  for (const std::string name : {"=1+1", "+1", "-1", "@SUM(A1)", "\"open"}) {
    EXPECT_EQ(spreadsheet_text(name), "'" + name);
    EXPECT_EQ(spreadsheet_text("\t\r" + name), "  '" + name);
    EXPECT_EQ(spreadsheet_text("a;" + name), "a;'" + name);
  }
}

NodeNameMap map_in(const std::string& text) { return parse_node_name_map(TextFile("map", text)); }

TEST(NodeNameMap, ReadsAlikeHoweverItWasSaved) {
  const NodeNames expected = {{0x0002c903000000ab, "leaf 1"}, {0xb8599f0300fc6de4, "spine"}};
  for (const char* text : {
           "0x0002c903000000ab \"leaf 1\"\n0xb8599f0300fc6de4 \"spine\"\n",
           "\xEF\xBB\xBF"
           "0X0002C903000000AB\t\"leaf 1\"\r\n\r\n  0xB8599F0300FC6DE4\tspine\r\n",
           "# racks\n0x2c903000000ab leaf 1 # top\n0xb8599f0300fc6de4 \"spine\" old",
           "783964675506347 \"leaf 1\n0xb8599f0300fc6de4 \"spine\"\n",
           "Last login: Mon\n[root@head ~]# cat map\n0x0002c903000000ab \"leaf 1\"\n"
           "0xb8599f0300fc6de4 \"spine\"\n[root@head ~]# ",
       }) {
    EXPECT_EQ(map_in(text).names, expected) << text;
  }
}

TEST(NodeNameMap, NamesEachLineThatItSkips) {
  for (const std::string& bad : std::vector<std::string>{
           "0x2g b", "leaf 0x2", "2c90300000010 b", "0002:c903:0000:0010 b", "0x2\"b\"", "0x2",
           "0x2 \"\"", "0x2 " + std::string(256, 'b'), std::string(3, '\0')}) {
    const NodeNameMap map = map_in(std::string(bad).append("\n0x1 a\n\n0x1 again\n").append(bad));
    EXPECT_EQ(map.names, (NodeNames{{1, "a"}})) << bad;
    EXPECT_THAT(map.skipped, testing::ElementsAre(StartsWith("map:1: "), StartsWith("map:4: "),
                                                  StartsWith("map:5: ")));
  }
}

TEST(NodeNameMap, OfTheWrongFileDoesNotFloodTheLog) {
  std::string text;
  for (int i = 0; i < 1500; ++i) text += "other\n";
  const NodeNameMap map = map_in(text);
  EXPECT_EQ(map.skipped.size(), 1001U);
  EXPECT_THAT(map.skipped.back(), HasSubstr("500 more"));
}

}  // namespace
}  // namespace ibfabric
