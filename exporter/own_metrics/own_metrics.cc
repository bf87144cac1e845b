#include "exporter/own_metrics/own_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>

#include <array>

#include "exporter/build_info.h"
#include "exporter/own_metrics/process_usage.h"

namespace ibfabric {
namespace {

constexpr MetricSpec own_gauge(std::string_view name, std::string_view labels,
                               std::string_view help) {
  return {.name = name, .labels = labels, .help = help, .profiles = Profiles::kBoth};
}

constexpr MetricSpec own_counter(std::string_view name, std::string_view labels,
                                 std::string_view help) {
  MetricSpec spec = own_gauge(name, labels, help);
  spec.type = MetricType::kCounter;
  return spec;
}

constexpr auto kOwnMetrics = std::to_array<MetricSpec>({
    own_gauge("ibfabric_exporter_fabric_up", "",
              "1 while the fabric's counters can be read. The log says why not."),
    own_counter("ibfabric_exporter_sweeps_total", "", "Sweeps completed."),
    own_counter("ibfabric_exporter_sweeps_skipped_total", "",
                "Sweeps left out because the one before had not ended."),
    own_gauge("ibfabric_exporter_last_sweep_duration_seconds", "",
              "From the last sweep's first request to its last reply."),
    own_gauge("ibfabric_exporter_last_sweep_timestamp_seconds", "", "When the last sweep ended."),
    own_gauge("ibfabric_exporter_sweep_interval_seconds", "", "The sweep.interval setting."),
    own_gauge("ibfabric_exporter_ports", "result",
              "Ports that the last sweep read, that it failed to read, and that were late for it."),
    own_counter("ibfabric_exporter_mads_sent_total", "class",
                "Management datagrams sent, with retries and without those of discovery."),
    own_counter("ibfabric_exporter_mad_failures_total", "class,reason",
                "Attempts that failed, whether or not a retry succeeded."),
    own_counter("ibfabric_exporter_discoveries_total", "", "Walks of the whole subnet."),
    own_counter("ibfabric_exporter_discovery_failures_total", "", "Walks that failed."),
    own_gauge("ibfabric_exporter_last_discovery_duration_seconds", "",
              "How long the last walk took."),
    own_counter("ibfabric_exporter_link_checks_total", "", "Checks of single links between walks."),
    own_counter("ibfabric_exporter_extra_reads_total", "",
                "Reads between sweeps, of registers that would otherwise fill."),
    own_counter("ibfabric_exporter_clears_total", "cleared_by",
                "Register clears, by the exporter or by something else."),
    own_gauge("ibfabric_exporter_clear_role", "scope,role",
              "1 for who clears nearly full registers, and 0 for the other roles. It is the "
              "exporter if that holds for any type of node."),
    own_gauge("ibfabric_exporter_clear_role_by_node_type", "scope,node_type,role",
              "1 for who clears nearly full registers on one type of node."),
    own_counter("ibfabric_exporter_discarded_readings_total", "reason",
                "Readings that were not believed, and so not counted."),
    own_counter("ibfabric_exporter_events_suppressed_total", "",
                "Fabric events that the rate limit kept out of the log."),
    own_gauge("ibfabric_exporter_paused", "", "1 between /-/pause and /-/resume."),
    own_gauge("ibfabric_exporter_collector_success", "collector",
              "1 if the collector's last round succeeded."),
    own_gauge("ibfabric_exporter_collector_duration_seconds", "collector",
              "How long the collector's last round took."),
    own_gauge("ibfabric_exporter_state_writable", "store",
              "1 while totals can be saved. At 0, a restart takes them back to zero."),
    own_gauge("ibfabric_exporter_state_bytes", "store", "Bytes written by the last save."),
    own_counter("ibfabric_exporter_state_discarded_total", "store,reason",
                "State files that were not resumed from."),
    own_gauge("ibfabric_exporter_config_last_reload_successful", "",
              "0 while the last reload was refused, and the old settings are in force."),
    own_gauge("ibfabric_exporter_build_info", "version,revision", "The exporter's version."),
    own_counter("process_cpu_seconds_total", "", "User and system CPU time."),
    own_gauge("process_resident_memory_bytes", "", "Resident memory."),
    own_gauge("process_virtual_memory_bytes", "", "Virtual memory."),
    own_gauge("process_threads", "", "Threads."),
    own_gauge("process_open_fds", "", "Open file descriptors."),
    own_gauge("process_max_fds", "", "The limit on open file descriptors."),
    own_gauge("process_start_time_seconds", "", "When the process started."),
});

// A row of kOwnMetrics, by the end of its name. A name that is not there does not compile.
struct OwnMetric {
  consteval OwnMetric(const char* name) {
    const auto without_prefix = [](std::string_view full) {
      constexpr std::string_view kPrefix = "ibfabric_exporter_";
      return full.starts_with(kPrefix) ? full.substr(kPrefix.size()) : full;
    };
    while (without_prefix(kOwnMetrics.at(row).name) != name) ++row;
  }

  std::size_t row = 0;
};

// prometheus-cpp's counters cannot be set, so each scrape fills a registry of its own.
class OwnRegistry {
 public:
  // The label values are in the order of the row's label names.
  template <class Number>
  void add(OwnMetric metric, Number value, std::initializer_list<std::string_view> labels = {}) {
    add_sample(kOwnMetrics[metric.row], static_cast<double>(value), labels);
  }

  std::vector<prometheus::MetricFamily> collect() const { return registry_.Collect(); }

 private:
  void add_sample(const MetricSpec& spec, double value,
                  std::initializer_list<std::string_view> label_values) {
    prometheus::Labels labels;
    std::size_t start = 0;
    for (const std::string_view label_value : label_values) {
      const std::size_t end = spec.labels.find(',', start);
      labels.emplace(spec.labels.substr(start, end - start), label_value);
      start = end + 1;
    }
    const auto add_to = [&](auto builder) {
      builder.Name(std::string(spec.name)).Help(std::string(spec.help));
      builder.Register(registry_).Add(labels).Increment(value);
    };
    if (spec.type == MetricType::kCounter) {
      add_to(prometheus::BuildCounter());
    } else {
      add_to(prometheus::BuildGauge());
    }
  }

  prometheus::Registry registry_;
};

void add_mad_counts(OwnRegistry& own, std::string_view mad_class, const MadCounts& counts) {
  own.add("mads_sent_total", counts.sent, {mad_class});
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (static_cast<Outcome>(i) == Outcome::kOk) continue;
    own.add("mad_failures_total", counts.outcomes[i], {mad_class, kOutcomeNames[i]});
  }
}

void add_collector_status(OwnRegistry& own, const CollectorStatus& status) {
  own.add("collector_success", status.success, {status.id->name});
  own.add("collector_duration_seconds", to_seconds(status.duration), {status.id->name});
}

void add_monitor_stats(OwnRegistry& own, const MonitorStats& stats) {
  own.add("fabric_up", stats.fabric_up);
  own.add("sweeps_total", stats.sweeps);
  own.add("sweeps_skipped_total", stats.skipped_sweeps);
  if (stats.sweeps != 0) {
    own.add("last_sweep_duration_seconds", to_seconds(stats.last_sweep_duration));
    own.add("last_sweep_timestamp_seconds", static_cast<double>(stats.last_sweep_time) / 1000);
  }
  own.add("ports", stats.ports_read, {"read"});
  own.add("ports", stats.ports_failed, {"failed"});
  own.add("ports", stats.ports_late, {"late"});
  for (std::size_t i = 0; i < kMadClasses.size(); ++i)
    add_mad_counts(own, kMadClasses[i].name, stats.mads.by_class[i]);
  own.add("discoveries_total", stats.discoveries);
  own.add("discovery_failures_total", stats.failed_discoveries);
  if (stats.discoveries != 0) {
    own.add("last_discovery_duration_seconds", to_seconds(stats.last_discovery_duration));
  }
  own.add("link_checks_total", stats.link_checks);
  own.add("extra_reads_total", stats.extra_reads);
  for (std::size_t i = 0; i < kClearerNames.size(); ++i) {
    own.add("clears_total", stats.clears[i], {kClearerNames[i]});
  }
  for (std::size_t scope = 0; scope < kClearScopeNames.size(); ++scope) {
    for (std::size_t role = 0; role < kClearRoleNames.size(); ++role) {
      own.add("clear_role",
              stats.clear_role(static_cast<ClearScope>(scope)) == static_cast<ClearRole>(role),
              {kClearScopeNames[scope], kClearRoleNames[role]});
    }
    for (const NodeType type : kKnownNodeTypes) {
      const auto role =
          static_cast<std::size_t>(stats.clear_roles[scope][static_cast<std::size_t>(type)]);
      own.add("clear_role_by_node_type", 1,
              {kClearScopeNames[scope], name_of(type), kClearRoleNames[role]});
    }
  }
  for (std::size_t i = 0; i < kDiscardNames.size(); ++i) {
    own.add("discarded_readings_total", stats.discarded_readings[i], {kDiscardNames[i]});
  }
  for (const CollectorStatus& status : stats.collectors) add_collector_status(own, status);
}

void add_process_usage(OwnRegistry& own) {
  const std::optional<ProcessUsage> usage = read_process_usage();
  if (!usage) return;
  own.add("process_cpu_seconds_total", usage->cpu_seconds);
  own.add("process_resident_memory_bytes", usage->resident_bytes);
  own.add("process_virtual_memory_bytes", usage->virtual_bytes);
  own.add("process_threads", usage->threads);
  own.add("process_open_fds", usage->open_files);
  own.add("process_max_fds", usage->max_open_files);
  own.add("process_start_time_seconds", static_cast<double>(usage->start_time) / 1000);
}

void add_daemon_health(OwnRegistry& own, const DaemonHealth& daemon, bool has_fabric) {
  if (has_fabric) {
    own.add("sweep_interval_seconds", to_seconds(daemon.sweep_interval));
    own.add("events_suppressed_total", daemon.suppressed_events);
  }
  own.add("paused", daemon.paused);
  for (const StateStatus& status : daemon.stores) {
    own.add("state_writable", status.writable, {status.store});
    own.add("state_bytes", status.bytes, {status.store});
    for (std::size_t i = 0; i < kStateLossNames.size(); ++i) {
      own.add("state_discarded_total", status.discarded[i], {status.store, kStateLossNames[i]});
    }
  }
  own.add("config_last_reload_successful", daemon.last_reload_successful);
  add_process_usage(own);
}

}  // namespace

std::span<const MetricSpec> own_metrics() { return kOwnMetrics; }

std::vector<prometheus::MetricFamily> collect_own_metrics(const ExporterHealth& health) {
  OwnRegistry own;
  if (health.fabric != nullptr) add_monitor_stats(own, *health.fabric);
  if (health.sysfs) add_collector_status(own, *health.sysfs);
  if (health.daemon) add_daemon_health(own, *health.daemon, health.fabric != nullptr);
  own.add("build_info", 1, {build_version(), build_revision()});
  return own.collect();
}

}  // namespace ibfabric
