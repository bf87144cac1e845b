#pragma once

#include <optional>
#include <string>

#include "fabric/discovery/discovery.h"
#include "fabric/mad/pipeline.h"
#include "fabric/subnet/link_checker.h"
#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {

inline constexpr std::string_view kDeviceLostProblem =
    "the local adapter has vanished: waiting for its driver to come back";

struct DiscoveryStats {
  std::uint64_t discoveries = 0;
  std::uint64_t failed_discoveries = 0;
  std::string discovery_problem;  // Of the last discovery.
  Duration last_discovery_duration{};
};

// Keeps the local port open and the topology discovered.
class FabricConnection {
 public:
  FabricConnection(Pipeline& pipeline, Discoverer& discoverer, Inventory& inventory,
                   LinkChecker& links, const SubnetOptions& options)
      : pipeline_(pipeline),
        discoverer_(discoverer),
        inventory_(inventory),
        links_(links),
        options_(options) {}

  // Before each sweep. Returns why the fabric cannot be swept and what to do, or an empty string.
  Task<std::string> check();
  // After each sweep: has a subnet manager been at work during it?
  Task<> check_lids();
  // Whether either check has found that, or could not tell. Resets the answer.
  bool take_doubt_about_lids() { return std::exchange(doubts_lids_, false); }
  const DiscoveryStats& stats() const { return stats_; }

  // Returns when to call it again at the latest.
  Instant advance_discovery(Instant now, bool may_start);
  // A walk that is cut short is made again.
  void cancel_discovery();

 private:
  Task<std::string> check_local_port();
  void note_lids(const EndPortInfo& local);
  void start_discovery(Instant now);
  void finish_discovery(const DiscoveryResult& result, Instant now);
  Instant next_discovery() const;

  Pipeline& pipeline_;
  Discoverer& discoverer_;
  Inventory& inventory_;
  LinkChecker& links_;
  const SubnetOptions& options_;
  DiscoveryStats stats_;
  bool doubts_lids_ = false;
  PortKey local_;
  std::optional<std::pair<Lid, Lid>> lids_;  // The local port's own, and its subnet manager's.
  bool discovering_ = false;
  bool discovery_wanted_ = true;
  std::optional<Instant> discovery_started_;
  Instant next_poll_{};
  Instant earliest_wanted_{};
  Duration rest_{};  // Between wanted discoveries. It doubles while they keep being wanted.
};

}  // namespace ibfabric
