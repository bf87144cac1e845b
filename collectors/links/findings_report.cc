#include "collectors/links/findings_report.h"

#include <array>
#include <string>
#include <utility>

#include "collectors/links/plan_matching.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kPortDegraded{
    "infiniband_port_degraded",
    MetricType::kGauge,
    &kLinksCollector,
    "reason,expected,actual",
    "Present at both ends while a link runs below the width or speed that both have enabled, or "
    "that the expected topology gives it.",
    Profiles::kBoth};
constexpr MetricSpec kPortNotActive{
    "infiniband_port_not_active",
    MetricType::kGauge,
    &kLinksCollector,
    "state",
    "Present while a port is physically up but no subnet manager has made it Active.",
    Profiles::kBoth};
constexpr MetricSpec kCablingMismatch{
    "infiniband_port_cabling_mismatch",
    MetricType::kGauge,
    &kLinksCollector,
    "kind,node_name,remote_node_name,expected_guid,expected_port,expected_node_name",
    "Present at one end of a link that is missing, extra or miscabled, against the expected "
    "topology.",
    Profiles::kBoth};

constexpr std::uint64_t kFindingFlag = 1;

}  // namespace

FindingsReport::FindingsReport(std::shared_ptr<const Topology> topology,
                               std::shared_ptr<const ExpectedTopology> expected)
    : topology_(std::move(topology)), expected_(std::move(expected)) {
  if (!topology_) return;
  if (expected_ && !expected_->cables.empty()) matched_ = match_plan(expected_->cables, *topology_);
  findings_ = examine_links(*topology_, plan());
}

void FindingsReport::write(MetricSink& sink) const {
  if (sink.family(kPortDegraded)) {
    for (const auto& [port, reason, expected, actual] : findings_.degraded) {
      sink.port_sample(port, {{"reason", reason}, {"expected", expected}, {"actual", actual}},
                       kFindingFlag);
    }
  }
  if (sink.family(kPortNotActive)) {
    for (const auto& [port, state] : findings_.not_active) {
      sink.port_sample(port, {{"state", name_of(state)}}, kFindingFlag);
    }
  }
  if (sink.family(kCablingMismatch)) {
    for (const auto& [port, kind, expected, expected_name] : findings_.cabling) {
      sink.port_sample(port,
                       {{"kind", kMismatchKindNames[static_cast<std::size_t>(kind)]},
                        {"node_name", port.name},
                        {"remote_node_name", port.peer_name},
                        {"expected_guid", expected.known() ? format_guid(expected.guid) : ""},
                        {"expected_port", expected.known() ? std::to_string(expected.port) : ""},
                        {"expected_node_name", expected_name}},
                       kFindingFlag);
    }
  }
}

std::shared_ptr<const FindingsReport> FindingsCache::assess(
    const FabricSnapshot& snapshot, const std::shared_ptr<const ExpectedTopology>& expected) {
  if (!latest_ || latest_->topology_ != snapshot.topology || latest_->expected_ != expected) {
    latest_ = std::make_shared<const FindingsReport>(snapshot.topology, expected);
  }
  return latest_;
}

std::span<const MetricSpec> findings_metrics() {
  static constexpr std::array kSpecs = {kPortDegraded, kPortNotActive, kCablingMismatch};
  return kSpecs;
}

}  // namespace ibfabric
