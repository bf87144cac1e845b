#include "exporter/logging/sweep_log.h"

namespace ibfabric {

void SweepLog::update(const FabricSnapshot& snapshot) {
  const MonitorStats& stats = snapshot.stats;
  fabric_.update(stats.problem);
  if (stats.problem.empty()) discovery_.update(stats.discovery_problem);

  const std::size_t nodes = snapshot.topology->nodes.size();
  if (nodes != nodes_ || snapshot.ports.size() != ports_) {
    nodes_ = nodes;
    ports_ = snapshot.ports.size();
    write_log(LogLevel::kInfo, "watching the fabric",
              {{"nodes", std::uint64_t{nodes_}}, {"ports", std::uint64_t{ports_}}});
  }
  if (stats.skipped_sweeps != 0 && last_.skipped_sweeps == 0) {
    write_log(LogLevel::kWarn,
              "a sweep was skipped; if sweeps_skipped_total keeps rising, raise sweep.interval",
              {{"last_sweep_seconds", to_seconds(stats.last_sweep_duration)}});
  }
  log_clear_roles(stats);
  if (stats.sweeps != last_.sweeps) log_failures(stats);
  last_ = stats;
}

// One line a sweep, which shows at the default level only when the number of failed ports changes.
void SweepLog::log_failures(const MonitorStats& stats) const {
  LogFields fields = {{"seconds", to_seconds(stats.last_sweep_duration)},
                      {"ports_read", stats.ports_read},
                      {"ports_failed", stats.ports_failed}};
  if (stats.ports_late != 0) fields.push_back({"ports_late", stats.ports_late});
  const auto failures = [](const PipelineStats& mads, std::size_t outcome) {
    std::uint64_t sum = 0;
    for (const MadCounts& counts : mads.by_class) sum += counts.outcomes[outcome];
    return sum;
  };
  for (std::size_t outcome = 1; outcome < kOutcomeNames.size(); ++outcome) {
    const std::uint64_t count = failures(stats.mads, outcome) - failures(last_.mads, outcome);
    if (count != 0) fields.push_back({kOutcomeNames[outcome], count});
  }
  if (stats.ports_late != 0 && last_.ports_late == 0) {
    write_log(LogLevel::kWarn, "some ports were too slow for this sweep, and are in the next",
              fields);
  } else if (stats.ports_failed == last_.ports_failed) {
    write_log(LogLevel::kDebug, "sweep done", fields);
  } else if (stats.ports_failed == 0) {
    write_log(LogLevel::kInfo, "no port fails to answer any more", fields);
  } else {
    write_log(LogLevel::kWarn, "some ports did not answer", fields);
  }
}

void SweepLog::log_clear_roles(const MonitorStats& stats) const {
  for (std::size_t scope = 0; scope < kClearScopeNames.size(); ++scope) {
    for (const NodeType type : kKnownNodeTypes) {
      const ClearRole role = stats.clear_roles[scope][static_cast<std::size_t>(type)];
      if (role == last_.clear_roles[scope][static_cast<std::size_t>(type)]) continue;
      write_log(LogLevel::kInfo, "who clears nearly full registers",
                {{"scope", kClearScopeNames[scope]},
                 {"node_type", name_of(type)},
                 {"role", kClearRoleNames[static_cast<std::size_t>(role)]}});
    }
  }
}

}  // namespace ibfabric
