#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <set>
#include <vector>

#include "collectors/opensm/sources.h"
#include "exporter/exposition/report_writer.h"
#include "exporter/own_metrics/own_metrics.h"
#include "tests/generated_file.h"

namespace ibfabric {
namespace {

constexpr std::string_view kMetricsPreface = R"(# Metrics

<!-- Generated from the MetricSpec tables: cmake --build build/release --target update_docs -->

- Every `infiniband_port_*` and `infiniband_link_*` series has the labels `guid`, `port`,
  `remote_guid` and `remote_port`, which the tables leave out. The last two are empty while the far
  end is unknown.
- GUIDs are node GUIDs, written `0x` and 16 lower-case hex digits.
- Both ends of each link are exported. A counter that the hardware lacks has no series.
- Counters are [totals](clearing.md) since the exporter first saw the port, and never fall.
  `ibfabric_exporter once` prints the registers' own values instead.
- A gauge that is "present while" something holds is 1 during that time, and otherwise absent.
- Info metrics are 1, and have the type gauge in the text format.
- The last column shows what `profile=compact` holds. [Scraping](scraping.md) covers that, shards,
  timestamps and node names.
)";

std::vector<MetricSpec> every_metric() {
  std::vector<MetricSpec> all;
  for (const CollectorId id : all_collectors())
    std::ranges::copy(metrics_of(id), std::back_inserter(all));
  for (const auto table : {opensm_source_metrics(), own_metrics()}) {
    all.insert(all.end(), table.begin(), table.end());
  }
  return all;
}

std::string metric_row(const MetricSpec& spec) {
  constexpr std::array kTypes = {"counter", "gauge", "info"};
  constexpr std::array kInCompact = {"", "yes", "only"};
  std::string labels;
  for (const char c : spec.labels) labels += c == ',' ? "`, `" : std::string(1, c);
  const Profiles profiles = is_own_metric(spec) ? Profiles::kBoth : spec.profiles;
  return fmt::format("| `{}` | {} | {} | {} | {} |\n", spec.name,
                     kTypes.at(static_cast<std::size_t>(spec.type)),
                     labels.empty() ? "" : '`' + labels + '`', spec.help,
                     kInCompact.at(static_cast<std::size_t>(profiles)));
}

std::string metrics_section(std::string_view title, std::string_view summary,
                            const std::function<bool(const MetricSpec&)>& belongs) {
  std::string text = fmt::format(
      "\n## {}\n\n{}\n\n| Metric | Type | Labels | Meaning | Compact |\n|---|---|---|---|---|\n",
      title, summary);
  for (const MetricSpec& spec : every_metric()) {
    if (belongs(spec)) text += metric_row(spec);
  }
  return text;
}

TEST(MetricsDocs, ThePageIsUpToDate) {
  std::string page(kMetricsPreface);
  for (const CollectorId collector : all_collectors()) {
    const std::string summary = fmt::format("Collects: {}. {} by default.", collector->summary,
                                            collector->on_by_default ? "On" : "Off");
    page += metrics_section(collector->name, summary,
                            [&](const MetricSpec& spec) { return spec.collector == collector; });
  }
  page += metrics_section("The exporter itself", "These are in every shard and selection.",
                          is_own_metric);
  expect_up_to_date("docs/metrics.md", page);
}

// OpenMetrics also reserves a family's name without its suffix, and a counter's _created.
TEST(MetricNames, NoTwoFamiliesClashWithEveryCollectorOn) {
  std::set<std::string> taken;
  for (const MetricSpec& spec : every_metric()) {
    const std::string name(spec.name);
    const std::string stem = name.substr(0, name.rfind('_'));
    std::vector names = {name};
    if (spec.type != MetricType::kGauge) names.push_back(stem);
    if (spec.type == MetricType::kCounter) names.push_back(stem + "_created");
    for (const std::string& each : names) EXPECT_TRUE(taken.insert(each).second) << each;
  }
}

TEST(MetricNames, SuffixesAgreeWithTypes) {
  for (const MetricSpec& spec : every_metric()) {
    EXPECT_EQ(spec.name.ends_with("_total"), spec.type == MetricType::kCounter) << spec.name;
    EXPECT_TRUE(spec.name.ends_with("_info") || spec.type != MetricType::kInfo) << spec.name;
    EXPECT_TRUE(spec.name.starts_with("infiniband_") || is_own_metric(spec)) << spec.name;
  }
}

}  // namespace
}  // namespace ibfabric
