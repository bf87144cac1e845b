#pragma once

#include <memory>
#include <optional>
#include <span>

#include "collectors/fabric_snapshot.h"
#include "collectors/links/link_findings.h"

namespace ibfabric {

// Keeps alive the topologies that its findings point into.
class FindingsReport final : public Report {
 public:
  FindingsReport(std::shared_ptr<const Topology> topology,
                 std::shared_ptr<const ExpectedTopology> expected);

  const LinkFindings& findings() const { return findings_; }
  // With its names matched to this topology. Null without one.
  const ExpectedTopology* plan() const { return matched_ ? &*matched_ : expected_.get(); }
  void write(MetricSink& sink) const override;

 private:
  friend class FindingsCache;

  std::shared_ptr<const Topology> topology_;
  std::shared_ptr<const ExpectedTopology> expected_;
  std::optional<ExpectedTopology> matched_;
  LinkFindings findings_;
};

// Examines the links again only when a topology has changed. For one thread.
class FindingsCache {
 public:
  // Never null. `expected` may be.
  std::shared_ptr<const FindingsReport> assess(
      const FabricSnapshot& snapshot, const std::shared_ptr<const ExpectedTopology>& expected);

 private:
  std::shared_ptr<const FindingsReport> latest_;
};

std::span<const MetricSpec> findings_metrics();

}  // namespace ibfabric
