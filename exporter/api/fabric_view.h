#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "exporter/api/activity.h"
#include "exporter/api/sample_labels.h"

namespace ibfabric {

// In rising order of concern.
enum class Health : std::uint8_t { kOk, kWarning, kDown };
inline constexpr std::array<std::string_view, 3> kHealthNames = {"ok", "warning", "down"};

struct Finding {
  std::string_view kind;
  PortKey where;
  LabelMap details;
};

// All that is wrong with one link, or with a switch (port 0) that takes its links with it.
struct Problem {
  PortKey end;
  PortKey far_end;
  Health health = Health::kWarning;
  std::vector<Finding> findings;
};

// One sweep as an operator would sum it up. It lives for one request, within its arguments' lives.
class FabricView {
 public:
  FabricView(const Publication& publication, const Activity& activity);

  const FabricSnapshot& snapshot() const { return snapshot_; }
  const std::vector<LabelMap>& subnet_managers() const { return subnet_managers_; }

  // Worst first. Links that an unreachable switch explains are counted in that switch's problem.
  std::vector<const Problem*> problems() const;
  const Problem* problem_at(PortKey port) const;
  Health health(PortKey port) const;
  bool is_reachable(Guid guid) const {
    return snapshot_.is_reachable(*snapshot_.topology->find(guid));
  }

  // Whether this end stands for its link, so that each link is listed once.
  bool leads_link(const PortRow& row) const;
  std::optional<PortLoad> load(const PortRow& row) const;
  // The busier direction's share of the link's rate.
  std::optional<double> utilization(const PortRow& row) const;
  std::vector<const PortRow*> busiest_links(std::size_t count) const;

 private:
  // The leading end. Unknown for a port whose cable has moved to another.
  PortKey link_of(PortKey port) const;
  void add(Finding finding, Health health);

  const FabricSnapshot& snapshot_;
  const Activity& activity_;
  std::map<PortKey, Problem> problems_;  // By leading end.
  std::set<PortKey> explained_;          // Likewise.
  std::vector<LabelMap> subnet_managers_;
};

}  // namespace ibfabric
