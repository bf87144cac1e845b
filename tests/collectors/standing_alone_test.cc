// No collector depends on another's being on, or on its source's working.

#include "tests/collectors/monitored_tree.h"

namespace ibfabric::model {
namespace {

class MissingSource final : public CounterSource {
 public:
  std::string read(const std::function<void(const ForeignTotals&)>& /*deliver*/) override {
    return "no dump";
  }
  std::shared_ptr<const Report> report(UnixMillis /*now*/) const override { return nullptr; }
};

using StandingAlone = MonitoredTree;

TEST_F(StandingAlone, LinksAreExportedWhileTheSourceOfCountersIsMissing) {
  exporter.make_source = [] { return std::make_unique<MissingSource>(); };
  exporter.sweep(2);
  EXPECT_EQ(exporter.stats().problem, "no dump");
  EXPECT_EQ(is_up(host), 1);
}

TEST_F(StandingAlone, EachCollectorExportsOnlyItsOwnFamilies) {
  for (const CollectorId id : all_collectors()) {
    // These two need no fabric, and errors that port_counters has found.
    if (id == &kSysfsCollector || id == &kDetailsCollector || !id->on_by_default) continue;
    ModelExporter alone(fabric, tree.hosts[0]);
    alone.options.collectors = {};
    alone.options.collectors.set(id);
    alone.run_for(2min);
    const Samples samples = alone.samples();
    EXPECT_FALSE(samples.all().empty()) << id->name;
    for (const Sample& sample : samples.all()) {
      ASSERT_EQ(std::ranges::count(metrics_of(id), sample.name, &MetricSpec::name), 1)
          << sample.name;
    }
  }
}

TEST_F(StandingAlone, AnAttributeIsReadOnceAndAgainWhenItsLinkChanges) {
  exporter.options.collectors.set(&kLanesCollector);
  exporter.run_for(2min);
  fabric.node(host.guid).tick = 31;
  exporter.run_for(2min);
  EXPECT_EQ(value("infiniband_port_wait_tick_code", host), 7);
  fabric.reboot(host.guid, 1min);
  exporter.run_for(4min);
  EXPECT_EQ(value("infiniband_port_wait_tick_code", host), 31);
}

}  // namespace
}  // namespace ibfabric::model
