#include "exporter/commands/command_output.h"
#include "exporter/commands/commands.h"
#include "exporter/exposition/family_writer.h"
#include "exporter/exposition/report_writer.h"
#include "exporter/fabric_poller.h"
#include "exporter/own_metrics/own_metrics.h"
#include "exporter/settings/load.h"
#include "exporter/sysfs/sysfs_runner.h"

namespace ibfabric {
namespace {

SweepResult sweep_once(const Settings& settings) {
  SweepResult result = FabricPoller(settings).read_once();
  const MonitorStats& stats = result.snapshot->stats;
  if (!stats.problem.empty()) throw std::runtime_error(stats.problem);
  if (stats.ports_failed != 0) {
    write_log(LogLevel::kWarn, "some ports did not answer", {{"ports_failed", stats.ports_failed}});
  }
  return result;
}

int run_once(const CommandLine& command_line) {
  const Settings settings = load_settings(command_line);
  CommandOutput output(command_line);
  SweepResult sweep;
  ExporterHealth health;
  if (settings.mode == Mode::kFabric) {
    sweep = sweep_once(settings);
    health.fabric = &sweep.snapshot->stats;
  }
  if (settings.monitor.collectors.has(&kSysfsCollector)) {
    const SysfsResult host = SysfsRunner(settings.sysfs).read_once();
    if (!host.is_listed && settings.mode == Mode::kHost) throw std::runtime_error(host.notice);
    if (!host.notice.empty())
      write_log(host.status.success ? LogLevel::kInfo : LogLevel::kWarn, host.notice);
    sweep.reports.push_back(host.report);
    health.sysfs = host.status;
  }
  ExpositionOptions exposition = settings.exposition;
  exposition.timestamps = false;
  write_families(collect_own_metrics(health), Format::kText, std::ref(output));
  write_reports(sweep.reports, Variant{}, exposition, std::ref(output));
  output.commit();
  return 0;
}

}  // namespace

Command once_command() {
  return {.name = "once",
          .help = "Print the hardware's own values once. Saves and clears nothing.",
          .flags = {kOutputFlag},
          .run = run_once};
}

}  // namespace ibfabric
