#include "exporter/exposition/report_writer.h"

#include <gtest/gtest.h>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <sstream>

#include "exporter/exposition/family_writer.h"
#include "tests/exporter/exposition_helpers.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kCount{"x_total", MetricType::kCounter, &kPortCountersCollector, "", "Xs."};
constexpr MetricSpec kLevel{"y", MetricType::kGauge, &kLinksCollector, "", "Y.", Profiles::kBoth};
constexpr Variant kOpenMetrics{.format = Format::kOpenMetrics};
constexpr PortLabels kLink{{0xAB, 255}, {0xFEDCBA9876543210, 1}, "leaf", "host"};
constexpr std::string_view kLinkText =
    R"({guid="0x00000000000000ab",port="255",remote_guid="0xfedcba9876543210",remote_port="1")";
constexpr std::uint64_t kOne = 1;

std::string text_from(std::function<void(MetricSink&)> script, const Variant& variant = {},
                      const ExpositionOptions& options = {}, UnixMillis now = 0) {
  std::string text;
  const std::array reports = {report_of(std::move(script))};
  write_reports(
      reports, variant, options, [&](std::string_view chunk) { text += chunk; }, now);
  return text;
}

// What follows the name in the last line, when one gauge is written.
std::string sample_from(const std::function<void(MetricSink&)>& script, const Variant& variant = {},
                        const ExpositionOptions& options = {}, UnixMillis now = 0) {
  const auto with_family = [&](MetricSink& sink) {
    sink.family(kLevel);
    script(sink);
  };
  const std::string text = text_from(with_family, variant, options, now);
  return text.empty() ? "" : text.substr(text.rfind("\ny") + 2);
}

std::string printed(Value value) {
  return sample_from([&](MetricSink& sink) { sink.sample({}, value); });
}

std::string escaped(std::string_view value) {
  const auto line = sample_from([&](MetricSink& sink) { sink.sample({{"n", value}}, kOne); });
  return line.substr(4, line.size() - 9);
}

TEST(ReportWriter, NamesFamiliesAsEachFormatWants) {
  const auto script = [](MetricSink& sink) {
    sink.family(kCount);
    sink.sample({}, kOne);
    sink.family({"z_info", MetricType::kInfo, &kLinksCollector, "a", "A \"z\"\\\nmore."});
    sink.node_sample(2, {{"a", "b"}}, kOne);
  };
  EXPECT_EQ(text_from(script), R"(# HELP x_total Xs.
# TYPE x_total counter
x_total 1
# HELP z_info A "z"\\\nmore.
# TYPE z_info gauge
z_info{guid="0x0000000000000002",a="b"} 1
)");
  EXPECT_EQ(text_from(script, kOpenMetrics), R"(# HELP x Xs.
# TYPE x counter
x_total 1
# HELP z A \"z\"\\\nmore.
# TYPE z info
z_info{guid="0x0000000000000002",a="b"} 1
)");
}

TEST(ReportWriter, LeavesOutAFamilyWithNoSample) {
  EXPECT_EQ(text_from([](MetricSink& sink) { sink.family(kCount); }), "");
}

TEST(ReportWriter, PrintsNumbersExactly) {
  EXPECT_EQ(printed((kOne << 53) + 1), " 9007199254740993\n");
  EXPECT_EQ(printed(~std::uint64_t{0}), " 18446744073709551615\n");
  EXPECT_EQ(printed(5e10), " 50000000000\n");
  EXPECT_EQ(printed(1798885721.123), " 1798885721.123\n");
  EXPECT_EQ(printed(0.1 + 0.2), " 0.30000000000000004\n");
  EXPECT_EQ(printed(-std::numeric_limits<double>::min()), " -2.2250738585072014e-308\n");
  EXPECT_EQ(printed(std::numeric_limits<double>::infinity()), " +Inf\n");
  EXPECT_EQ(printed(std::numeric_limits<double>::quiet_NaN()), " NaN\n");
}

TEST(ReportWriter, EscapesAndRepairsLabelValues) {
  EXPECT_EQ(escaped("a\"b\\c\nd"), R"(a\"b\\c\nd)");
  EXPECT_EQ(escaped("Zürich 北京"), "Zürich 北京");
  EXPECT_EQ(escaped("caf\xE9\""), "caf\uFFFD\\\"");
  EXPECT_EQ(escaped("cut \xE5\x8C"), "cut \uFFFD");
  EXPECT_EQ(escaped("\xED\xA0\x80 \xC0\xAF"), "\uFFFD \uFFFD");  // A surrogate, an overlong.
  EXPECT_EQ(escaped(std::string(100'000, '\xFF')).size(), 300'000U);
}

TEST(ReportWriter, AnUnknownPeerHasEmptyLabels) {
  EXPECT_EQ(sample_from([](MetricSink& sink) {
              sink.port_sample({{1, 2}}, {}, kOne);
            }),
            "{guid=\"0x0000000000000001\",port=\"2\",remote_guid=\"\",remote_port=\"\"} 1\n");
}

TEST(ReportWriter, CopiesNamesWithoutRepeatingALabel) {
  const auto named = [](Labels labels, bool on) {
    return sample_from([&](MetricSink& sink) { sink.port_sample(kLink, labels, kOne); }, {},
                       {.node_names = on});
  };
  const std::string link(kLinkText);
  EXPECT_EQ(named({}, false), link + "} 1\n");
  EXPECT_EQ(named({}, true), link + ",node_name=\"leaf\",remote_node_name=\"host\"} 1\n");
  EXPECT_EQ(named({{"node_name", "own"}}, true),
            link + ",remote_node_name=\"host\",node_name=\"own\"} 1\n");
}

TEST(ReportWriter, StampsInEachFormatsUnitUnlessSwitchedOff) {
  const auto script = [](MetricSink& sink) { sink.sample({}, kOne, 1'700'000'000'007); };
  EXPECT_EQ(sample_from(script), " 1 1700000000007\n");
  EXPECT_EQ(sample_from(script, kOpenMetrics), " 1 1700000000.007\n");
  EXPECT_EQ(sample_from(script, {}, {.timestamps = false}), " 1\n");
}

TEST(ReportWriter, LeavesOutStampedSamplesOfFiveMinutesAgo) {
  const auto script = [](MetricSink& sink) { sink.sample({}, kOne, 1000); };
  EXPECT_EQ(sample_from(script, {}, {}, 300'999), " 1 1000\n");
  EXPECT_EQ(sample_from(script, {}, {}, 301'000), "");
  EXPECT_EQ(sample_from(script, {}, {.timestamps = false}, 301'000), " 1\n");
}

TEST(ReportWriter, SelectsFamiliesByCollectorAndProfile) {
  const auto wanted = [](const Variant& variant) {
    std::string names;
    const MetricSpec compact{"c",  MetricType::kGauge, &kLinksCollector, "",
                             "C.", Profiles::kCompact};
    const auto script = [&](MetricSink& sink) {
      for (const MetricSpec& spec : {kCount, kLevel, compact}) {
        if (sink.family(spec)) names += spec.name.front();
        sink.sample({}, kOne);  // A report may ignore the answer.
      }
    };
    const std::string text = text_from(script, variant);
    EXPECT_EQ(std::ranges::count(text, '\n'), 3 * names.size());
    return names;
  };
  EXPECT_EQ(wanted({}), "xy");
  EXPECT_EQ(wanted({.compact = true}), "yc");
  Variant filtered;
  filtered.excluded.set(&kLinksCollector);
  EXPECT_EQ(wanted(filtered), "x");
}

TEST(ReportWriter, NoVariantHidesTheExportersOwnHealth) {
  Variant narrow{.compact = true, .shard = {1, 2}};
  narrow.excluded.set(&kLinksCollector);
  const auto script = [](MetricSink& sink) {
    sink.family({.name = "ibfabric_exporter_age", .help = "Age."});
    sink.sample({}, kOne);
  };
  EXPECT_TRUE(text_from(script, narrow).ends_with("\nibfabric_exporter_age 1\n"));
}

TEST(ReportWriter, ShardsHoldEverySampleOnceEvenlyAndKeepLinksWhole) {
  constexpr unsigned kShards = 5;
  constexpr std::uint64_t kLinks = 5000;
  const auto script = [](MetricSink& sink) {
    sink.family(kLevel);
    sink.sample({}, 2 * kLinks);
    for (std::uint64_t link = 0; link < kLinks; ++link) {
      const PortKey leaf{0x2000 + link / 40, static_cast<PortNumber>(1 + link % 40)};
      const PortKey host{0x1000 + 2 * link + 1, 1};
      sink.port_sample({leaf, host}, {}, link);
      sink.port_sample({host, leaf}, {}, link);
      sink.node_sample(host.guid, {}, kLinks + link);
    }
  };
  std::set<std::string> seen;
  for (unsigned shard = 0; shard < kShards; ++shard) {
    std::map<std::uint64_t, int> ends;
    std::istringstream text(text_from(script, {.shard = {shard, kShards}}));
    for (std::string line; std::getline(text, line);) {
      if (line.starts_with('#')) continue;
      ASSERT_TRUE(seen.insert(line).second) << line;
      if (const auto link = std::stoull(line.substr(line.rfind(' '))); link < kLinks) ++ends[link];
    }
    EXPECT_NEAR(ends.size(), 1000, 100);
    for (const auto& [link, count] : ends) ASSERT_EQ(count, 2) << link;
  }
  EXPECT_EQ(seen.size(), 3 * kLinks + 1);
}

// SplitMix64's published first outputs for seed 0 are e220a839..., 6e789e6a... and 06c45d18....
TEST(ReportWriter, TheShardHashNeverChanges) {
  EXPECT_TRUE((Shard{0xE2, 256}.holds({0, 1})));
  EXPECT_TRUE((Shard{0x6E, 256}.holds({0, 2})));
  EXPECT_TRUE((Shard{0x06, 256}.holds({0, 3})));
}

TEST(ReportWriter, StreamsWholeLinesInBoundedChunks) {
  const std::array reports = {report_of([](MetricSink& sink) {
    sink.family(kCount);
    for (std::uint64_t i = 0; i < 50'000; ++i) sink.port_sample(kLink, {}, i);
  })};
  std::ptrdiff_t lines = 0;
  write_reports(reports, {}, {}, [&](std::string_view chunk) {
    EXPECT_LT(chunk.size(), 256U << 10);
    EXPECT_TRUE(chunk.ends_with('\n'));
    lines += std::ranges::count(chunk, '\n');
  });
  EXPECT_EQ(lines, 50'002);
}

TEST(FamilyWriter, WritesARegistryInBothFormats) {
  prometheus::Registry registry;
  auto& counters = prometheus::BuildCounter().Name("a_total").Help("A.").Register(registry);
  counters.Add({{"k", "\"\xFF"}}).Increment(9007199254740991);
  prometheus::BuildCounter().Name("bare").Help("B.").Register(registry).Add({});
  prometheus::BuildGauge().Name("unused").Help("U.").Register(registry);
  prometheus::BuildGauge().Name("g").Help("G.").Register(registry).Add({}).Set(0.5);

  const auto text = [&](Format format) {
    std::string all;
    write_families(registry.Collect(), format, [&](std::string_view chunk) { all += chunk; });
    return all;
  };
  const std::string sample = "a_total{k=\"\\\"\uFFFD\"} 9007199254740991\n# HELP bare B.\n";
  const std::string rest = R"(bare 0
# HELP g G.
# TYPE g gauge
g 0.5
)";
  EXPECT_EQ(text(Format::kText), "# HELP a_total A.\n# TYPE a_total counter\n" + sample +
                                     "# TYPE bare counter\n" + rest);
  EXPECT_EQ(text(Format::kOpenMetrics),
            "# HELP a A.\n# TYPE a counter\n" + sample + "# TYPE bare unknown\n" + rest);
}

}  // namespace
}  // namespace ibfabric
