#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <algorithm>

#include "collectors/opensm/dump_parser.h"
#include "collectors/opensm/live_file.h"
#include "collectors/opensm/sources.h"
#include "collectors/text/text_file.h"
#include "tests/collectors/opensm_helpers.h"
#include "tests/model/samples.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

constexpr UnixMillis kMarch1Noon = 1'709'294'400'000;

// Counter i of a port holds first + i.
struct DumpedPort {
  std::string name = "leaf 1";
  PortKey key{0x2c9030000010, 1};
  std::uint64_t first = 1000;
  std::string reset = "Fri Mar  1 09:00:00 2024";
  std::string errors_read = "Fri Mar  1 12:00:00 2024";
  std::string traffic_read = "Fri Mar  1 12:00:01 2024";
};

std::string as_mach(const std::vector<DumpedPort>& ports) {
  std::string text;
  for (const DumpedPort& port : ports) {
    text += mach_heading();
    text += fmt::format("{}\t{:#x}\tTRUE\t{}\t{}\t{}\t{}", port.name, port.key.guid, port.key.port,
                        port.reset, port.errors_read, port.traffic_read);
    for (int i = 0; i < 21; ++i) text += fmt::format("\t{}", port.first + i);
    text += '\n';
  }
  return text;
}

std::string as_human(const std::vector<DumpedPort>& ports) {
  std::string text;
  const auto line = [&](std::string_view label, const auto& value, std::string_view suffix = "") {
    text += fmt::format("     {:<21}: {}{}\n", label, value, suffix);
  };
  for (const DumpedPort& port : ports) {
    std::uint64_t total = port.first;
    text +=
        fmt::format("\"{}\" {:#x} active TRUE port {}\n", port.name, port.key.guid, port.key.port);
    line("Last Reset", port.reset);
    line("Last Error Update", port.errors_read);
    for (const char* label :
         {"symbol_err_cnt", "link_err_recover", "link_downed", "rcv_err", "rcv_rem_phys_err",
          "rcv_switch_relay_err", "xmit_discards", "xmit_constraint_err", "rcv_constraint_err",
          "link_integrity_err", "buf_overrun_err", "vl15_dropped", "xmit_wait"}) {
      line(label, total++);
    }
    line("Last Data Update", port.traffic_read);
    for (const char* label : {"xmit_data", "rcv_data", "xmit_pkts", "rcv_pkts", "unicast_xmit_pkts",
                              "unicast_rcv_pkts", "multicast_xmit_pkts", "multicast_rcv_pkts"}) {
      line(label, total++, " (1023.999KB)");
    }
  }
  return text;
}

// Each tries to end its own field early, or to pass for another port's record.
std::vector<DumpedPort> ports_with_awkward_names() {
  std::string forged_row = "\t0x99\tT\t1\ta\tb\tc";
  for (int i = 0; i < 21; ++i) forged_row += "\t7";
  std::vector<DumpedPort> ports;
  for (const std::string& name : std::vector<std::string>{
           "", "a\tb", "two\nlines", "\nName\tGUID", "say \"hi\"", "\xff\xfe", std::string(64, 'n'),
           "x\" 0x99 active TRUE port 1\n     Last Reset           : ", forged_row + "\n"}) {
    ports.push_back({name, {ports.size() + 1, 2}, ~std::uint64_t{0} - 100 + ports.size()});
  }
  return ports;
}

class OpenSmDump : public testing::TestWithParam<std::string (*)(const std::vector<DumpedPort>&)> {
 protected:
  void SetUp() override { use_zone("UTC0"); }
  void TearDown() override {
    unsetenv("TZ");
    tzset();
  }

  static void use_zone(const char* zone) {
    setenv("TZ", zone, 1);
    tzset();
  }
  static std::string dump(const std::vector<DumpedPort>& ports) { return GetParam()(ports); }

  Delivery read_text(std::string_view text) {
    scratch_.write("dump", text);
    return Delivery(*source_);
  }
  Delivery read_written_at(UnixMillis time, const DumpedPort& port) {
    const timespec moment{time / 1000, 0};
    const std::array<timespec, 2> times{moment, moment};
    utimensat(-1, scratch_.write("dump", dump({port})).c_str(), times.data(), 0);
    return Delivery(*make_dump_source(path_));
  }

  ScratchDirectory scratch_;
  std::filesystem::path path_ = scratch_.path() / "dump";
  std::unique_ptr<CounterSource> source_ = make_dump_source(path_);
};

INSTANTIATE_TEST_SUITE_P(BothForms, OpenSmDump, testing::Values(as_mach, as_human),
                         [](const auto& test) { return test.index == 0 ? "Mach" : "Human"; });

TEST_P(OpenSmDump, GivesEachCounterAndBothReadTimes) {
  const Delivery delivery = read_text(dump({{}}));
  EXPECT_EQ(delivery.problem, "");
  const DeliveredPort& port = delivery.ports.at(0);
  EXPECT_EQ(port.port, DumpedPort().key);
  EXPECT_EQ(port.name, "leaf 1");
  EXPECT_EQ(port.wait_read, kMarch1Noon);
  EXPECT_EQ(port.traffic_read, kMarch1Noon + 1000);
  EXPECT_EQ(port.values[counter_named("symbol_errors")], 1000U);
  EXPECT_EQ(port.values[counter_named("local_link_integrity_errors")], 1009U);
  EXPECT_EQ(port.values[counter_named("transmit_wait_ticks")], 1012U);
  EXPECT_EQ(port.values[counter_named("transmit_bytes")], 1013U);
  EXPECT_EQ(port.values[counter_named("multicast_receive_packets")], 1020U);
  EXPECT_EQ(model::Samples(*source_->report(kMarch1Noon + 31'000))
                .value("ibfabric_exporter_source_age_seconds"),
            30);
}

TEST_P(OpenSmDump, NamesCannotForgeOrHideAPort) {
  const auto ports = ports_with_awkward_names();
  const Delivery delivery = read_text(dump(ports));
  ASSERT_EQ(delivery.ports.size(), ports.size()) << delivery.problem;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    EXPECT_EQ(delivery.ports[i].name, ports[i].name);
    EXPECT_EQ(delivery.ports[i].port, ports[i].key);
    EXPECT_EQ(delivery.ports[i].values[0], ports[i].first);
  }
}

TEST_P(OpenSmDump, CutAtAnyByteGivesExactlyTheCompleteRecords) {
  const auto ports = ports_with_awkward_names();
  const std::string text = dump(ports);
  std::vector<std::size_t> ends;
  ends.reserve(ports.size());
  for (const DumpedPort& port : ports) {
    ends.push_back((ends.empty() ? 0 : ends.back()) + dump({port}).size());
  }
  // The human form's last bracket shows that the number before it is whole.
  const std::size_t spare = GetParam() == as_human ? 1 : 0;
  for (std::size_t size = 0; size <= text.size(); ++size) {
    std::size_t seen = 0;
    std::string_view rest = std::string_view(text).substr(0, size);
    const DumpEnd end = parse_dump(rest, [&](const DumpRecord& record) {
      EXPECT_EQ(record.key, ports.at(seen).key);
      EXPECT_EQ(record.totals.back(), ports.at(seen++).first + 20);
    });
    ASSERT_EQ(end, trim(rest).empty() ? DumpEnd::kWhole : DumpEnd::kCut) << size;
    ASSERT_EQ(seen, std::size_t(std::ranges::upper_bound(ends, size + spare) - ends.begin()))
        << size;
  }
}

TEST_P(OpenSmDump, RewritingAtAnyPointOfAReadNeverMixesTwoDumps) {
  const std::string before = dump({{.first = 111'100}, {.first = 111'200}});
  const std::string after = dump({{.first = 888'800}, {.first = 888'900}});
  for (std::size_t rewrite_at = 0; rewrite_at <= 2 * before.size(); ++rewrite_at) {
    std::size_t bytes_read = 0;
    const std::string text =
        read_confirmed(before.size(), [&](std::size_t offset, char* into, std::size_t size) {
          for (std::size_t i = 0; i < size; ++i) {
            into[i] = (bytes_read++ < rewrite_at ? before : after).at(offset + i);
          }
          return size;
        });
    ASSERT_TRUE(before.starts_with(text) || after.starts_with(text)) << rewrite_at;
    if (rewrite_at == 0 || rewrite_at == 2 * before.size()) {
      EXPECT_EQ(text.size(), before.size());
    }
  }
}

TEST_P(OpenSmDump, OnlyAChangedLastResetStartsAnEpoch) {
  const DeliveredPort first = read_text(dump({{}})).ports.at(0);
  const Delivery half_written = read_text(dump({{}}).substr(0, 350));
  EXPECT_TRUE(half_written.ports.empty());
  EXPECT_EQ(half_written.problem, "");
  EXPECT_EQ(read_text(dump({{.first = 20'000}})).ports.at(0).epoch, first.epoch);
  const DeliveredPort reset = read_text(dump({{.reset = "Fri Mar  1 09:00:01 2024"}})).ports.at(0);
  EXPECT_NE(reset.epoch, first.epoch);
  EXPECT_FALSE(reset.epoch_starts_at_zero);
}

TEST_P(OpenSmDump, IsReadAgainOnlyWhenItChanges) {
  EXPECT_EQ(read_text(dump({{}})).ports.size(), 1U);
  EXPECT_TRUE(Delivery(*source_).ports.empty());
}

TEST_P(OpenSmDump, LeavesOutPortZeroAndPortsThatAreHalfRead) {
  use_zone("PST8");
  const std::string never = "Wed Dec 31 16:00:00 1969";
  const Delivery delivery = read_text(
      dump({{.key = {1, 0}}, {.errors_read = never}, {.traffic_read = never}, {.key = {7, 7}}}));
  ASSERT_EQ(delivery.ports.size(), 1U);
  EXPECT_EQ(delivery.ports[0].port, (PortKey{7, 7}));
}

TEST_P(OpenSmDump, TheHourThatComesTwiceIsToldApartByTheFilesTime) {
  use_zone("CET-1CEST,M3.5.0,M10.5.0/3");
  const std::string text = "Sun Oct 27 02:30:00 2024";
  const DumpedPort port{.reset = text, .errors_read = text, .traffic_read = text};
  constexpr UnixMillis kFirstPass = 1'729'989'000'000;
  constexpr UnixMillis kSecondPass = kFirstPass + 3'600'000;
  const DeliveredPort summer = read_written_at(kFirstPass + 9000, port).ports.at(0);
  const DeliveredPort winter = read_written_at(kSecondPass + 9000, port).ports.at(0);
  EXPECT_EQ(summer.traffic_read, kFirstPass);
  EXPECT_EQ(winter.traffic_read, kSecondPass);
  EXPECT_EQ(summer.epoch, winter.epoch);
}

TEST_P(OpenSmDump, TimesFromAZoneAheadAreRefused) {
  const Delivery delivery = read_written_at(kMarch1Noon - 3'600'000, {});
  EXPECT_TRUE(delivery.ports.empty());
  EXPECT_TRUE(delivery.complains_of("TZ")) << delivery.problem;
}

TEST_P(OpenSmDump, ProblemsNameTheirCause) {
  EXPECT_TRUE(Delivery(*source_).complains_of("ibfabric-opensm-dump.timer"));
  EXPECT_TRUE(model::Samples(*source_->report(kMarch1Noon)).all().empty());
  EXPECT_TRUE(read_text("").complains_of("perfmgr TRUE"));
  EXPECT_TRUE(read_text("Jan 02 OpenSM 3.3.23\n").complains_of("line 1: "));
  EXPECT_TRUE(read_text(dump({{.reset = std::string(24, '?')}})).complains_of("is not a time"));

  std::string overflowing = dump({{}, {.first = 77'777}});
  overflowing.insert(overflowing.find("77777"), 20, '9');
  const Delivery damaged = read_text(overflowing);
  EXPECT_EQ(damaged.ports.size(), 1U);
  EXPECT_TRUE(damaged.complains_of(GetParam() == as_mach ? "line 6: " : "line 26: "));

  std::filesystem::remove(path_);
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_TRUE(Delivery(*source_).complains_of("not a regular file"));
}

}  // namespace
}  // namespace ibfabric
