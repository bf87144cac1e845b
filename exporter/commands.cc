#include "exporter/commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include "exporter/exposition/family_writer.h"
#include "exporter/exposition/report_writer.h"
#include "exporter/fabric_poller.h"
#include "exporter/files.h"
#include "exporter/own_metrics.h"
#include "exporter/settings/load.h"
#include "exporter/sl2vl_command.h"
#include "exporter/sysfs/sysfs_runner.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

Settings prepare_command(const CommandLine& command_line) {
  Settings settings = load_settings(command_line);
  const std::filesystem::path& output = command_line.output;
  if (exists(output) && !is_regular_file(output)) {
    throw InputError(fmt::format("--output would replace {}, which is not a regular file; name one",
                                 output.string()));
  }
  return settings;
}

// To standard output, or in place of the --output file.
void deliver(const CommandLine& command_line, const std::function<void(const Output&)>& write) {
  if (command_line.output.empty()) {
    write([](std::string_view text) { write_all(STDOUT_FILENO, text, "standard output"); });
    return;
  }
  const std::filesystem::path target = weakly_canonical(command_line.output);
  AtomicFile file(target, fmt::format("{}.{}.new", target.string(), ::getpid()));
  write([&](std::string_view text) { file.write(text); });
  file.commit();
}

SweepResult sweep_once(const Settings& settings) {
  SweepResult result = FabricPoller(settings).read_once();
  const MonitorStats& stats = result.snapshot->stats;
  if (!stats.problem.empty()) throw std::runtime_error(stats.problem);
  if (stats.ports_failed != 0) {
    write_log(LogLevel::kWarn, "some ports did not answer", {{"ports_failed", stats.ports_failed}});
  }
  return result;
}

}  // namespace

void run_once(const CommandLine& command_line) {
  const Settings settings = prepare_command(command_line);
  SweepResult sweep;
  ExporterHealth health;
  if (settings.mode == Mode::kFabric) {
    sweep = sweep_once(settings);
    health.fabric = &sweep.snapshot->stats;
  }
  if (settings.monitor.collectors.has(CollectorId::kSysfs)) {
    const SysfsResult host = SysfsRunner(settings.sysfs).read_once();
    if (!host.is_listed && settings.mode == Mode::kHost) throw std::runtime_error(host.notice);
    if (!host.notice.empty())
      write_log(host.status.success ? LogLevel::kInfo : LogLevel::kWarn, host.notice);
    sweep.reports.push_back(host.report);
    health.sysfs = host.status;
  }
  ExpositionOptions exposition = settings.exposition;
  exposition.timestamps = false;
  deliver(command_line, [&](const Output& output) {
    write_families(collect_own_metrics(health), Format::kText, output);
    write_reports(sweep.reports, Variant{}, exposition, output);
  });
}

void run_sl2vl(const CommandLine& command_line) {
  const Settings settings = prepare_command(command_line);
  if (settings.mode == Mode::kHost) {
    throw InputError("sl2vl has to send SMPs, which mode host forbids; add --mode=fabric");
  }
  deliver(command_line, [&](const Output& output) {
    const std::string problem = print_sl2vl_tables(settings, output);
    if (!problem.empty()) throw std::runtime_error(problem);
  });
}

void run_check_config(const CommandLine& command_line) {
  const Settings settings = prepare_command(command_line);
  check_http_options(settings.http);
  if (settings.monitor.node_names.empty() && !settings.name_map_problems.empty()) {
    throw InputError("the node name map gives no name: " + settings.name_map_problems.front());
  }
  fmt::print("The settings and the files that they name are valid.\n");
}

}  // namespace ibfabric
