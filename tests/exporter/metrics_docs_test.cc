#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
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

There is one section for each [collector](collectors.md). Both ends of each link are exported, and a
counter that the hardware lacks has no series.

- Every `infiniband_port_*` and `infiniband_link_*` series also has the labels `guid`, `port`,
  `remote_guid` and `remote_port`. The last two are empty while the far end is unknown.
- GUIDs are node GUIDs, written as `0x` and 16 lower-case hex digits.
- Counters are [totals](clearing.md), which start at 0 when the exporter first sees the port.
- A gauge that is "present while" something holds is 1 during that time, and otherwise absent.
- Info metrics are always 1, and have the type gauge in the text format.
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

using Specs = std::vector<MetricSpec>;

Specs those_of(Specs specs, const std::function<bool(const MetricSpec&)>& wanted) {
  std::erase_if(specs, std::not_fn(wanted));
  return specs;
}

std::string quoted_names(const Specs& specs) {
  std::vector<std::string_view> names;
  for (const MetricSpec& spec : specs) names.push_back(spec.name);
  return fmt::format("`{}`", fmt::join(names, "`, `"));
}

std::string metrics_table(const Specs& specs) {
  constexpr std::array kTypes = {"counter", "gauge", "info"};
  std::string text = "\n| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n";
  for (const MetricSpec& spec : specs) {
    const std::string labels =
        spec.labels.empty() ? "" : fmt::format("`{}`", fmt::join(spec.label_names(), "`, `"));
    text += fmt::format("| `{}` | {} | {} | {} |\n", spec.name,
                        kTypes.at(static_cast<std::size_t>(spec.type)), labels, spec.help);
  }
  return text;
}

// Whether this is sysfs's copy of a counter that the fabric's collectors describe.
bool repeats_a_port_counter(const MetricSpec& spec) {
  constexpr std::string_view kPrefix = "infiniband_host_port_";
  if (!spec.name.starts_with(kPrefix) || spec.labels != "device,port,guid") return false;
  const std::string namesake = fmt::format("infiniband_port_{}", spec.name.substr(kPrefix.size()));
  return std::ranges::any_of(every_metric(), [&](const MetricSpec& other) {
    return other.name == namesake && other.help == spec.help;
  });
}

std::string repeated_counters_note(const Specs& specs) {
  const Specs repeated = those_of(specs, repeats_a_port_counter);
  if (repeated.empty()) return "";
  return fmt::format(
      "\nThese counters have the labels `device`, `port` and `guid`, and mean the same as their\n"
      "`infiniband_port_*` namesakes: {}.\n",
      quoted_names(repeated));
}

std::string compact_profile_note(const Specs& specs) {
  const auto in = [&](Profiles profiles) {
    return those_of(specs, [&](const MetricSpec& spec) { return spec.profiles == profiles; });
  };
  const Specs both = in(Profiles::kBoth);
  const Specs full = in(Profiles::kFull);
  const Specs compact = in(Profiles::kCompact);
  if (full.size() == specs.size()) return "";
  std::string kept = "all of these";
  if (full.size() > both.size()) {
    kept = quoted_names(both);
  } else if (!full.empty()) {
    kept += " except " + quoted_names(full);
  }
  return fmt::format(
      "\nThe [compact profile](scraping.md#choosing-what-to-scrape) has {}.{}\n", kept,
      compact.empty() ? "" : fmt::format(" It alone has {}.", quoted_names(compact)));
}

TEST(MetricsDocs, ThePageIsUpToDate) {
  std::string page(kMetricsPreface);
  for (const CollectorId collector : all_collectors()) {
    const Specs specs = those_of(
        every_metric(), [&](const MetricSpec& spec) { return spec.collector == collector; });
    page += fmt::format("\n## {}\n", collector->name);
    page += metrics_table(those_of(specs, std::not_fn(repeats_a_port_counter)));
    page += repeated_counters_note(specs) + compact_profile_note(specs);
  }
  page += "\n## The exporter itself\n\nThese are in every scrape, whatever it selects.\n";
  page += metrics_table(those_of(every_metric(), is_own_metric));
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
