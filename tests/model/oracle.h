#pragma once

#include <map>
#include <string>
#include <utility>

#include "collectors/fabric_snapshot.h"
#include "tests/model/fabric_model.h"

namespace ibfabric::model {

// Follows what one exporter serves, as Prometheus would, and holds it against the truth since the
// oracle was made.
class Oracle {
 public:
  explicit Oracle(FabricModel& fabric);

  void observe(const FabricSnapshot& snapshot);
  // Totals may start again, once.
  void expect_lost_state();
  // The documented limit: after a silent swap of LIDs, another node's plausible rises may count.
  // Error counters are safe from it, unless the node's identity was checked a moment before.
  void excuse(Guid node, bool errors_too);
  // From now on the totals of this snapshot are the origin, for require_exact().
  void mark(const FabricSnapshot& snapshot);
  void require_exact(const FabricSnapshot& snapshot);

  // By counter, over all oracles: proof that the histories leave none out.
  static inline std::array<std::uint64_t, kMaxCounters> checked_exactly{};

  const std::string& breach() const { return breach_; }

 private:
  struct Series {
    std::uint64_t truth_at_start = 0;
    std::uint64_t served = 0;
    std::uint64_t increase = 0;  // As PromQL's increase() would see it.
    UnixMillis stamp = 0;
    bool may_restart = false;
    bool excused = false;
    std::uint64_t shortfall_at_mark = 0;
  };

  template <class Visitor>
  void for_each_total(const FabricSnapshot& snapshot, Visitor visit);
  void report(const PortRow& row, CounterId counter, const std::string& problem);

  FabricModel& fabric_;
  Instant start_;
  std::map<PortKey, std::array<Series, kMaxCounters>> series_;
  std::string breach_;
};

}  // namespace ibfabric::model
