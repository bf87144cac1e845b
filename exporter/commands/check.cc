#include <fmt/format.h>

#include <thread>

#include "collectors/links/findings_report.h"
#include "collectors/links/node_roles.h"
#include "collectors/text/hostlist.h"
#include "exporter/commands/check_printing.h"
#include "exporter/commands/command_output.h"
#include "exporter/commands/commands.h"
#include "exporter/commands/disabled_ports.h"
#include "exporter/fabric_poller.h"
#include "exporter/settings/load.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr CommandFlag kFormatFlag = {"format", "table|csv|json", "CSV has only the faults."};
constexpr CommandFlag kDurationFlag = {"duration", "DURATION",
                                       "Watch for this long, and report what rose."};
constexpr CommandFlag kNodesFlag = {"nodes", "PATTERN",
                                    "Only these nodes or hosts, as in 'leaf0[1-4],gpu1*'."};
constexpr int kFaultsFoundStatus = 2;

Duration duration_to_watch(const std::string& text) {
  const std::optional<Duration> duration = text.empty() ? Duration() : parse_duration(text);
  if (!duration || *duration > std::chrono::days(30)) {
    throw InputError(
        fmt::format("--duration cannot be {}; write one like 10m, up to 30d", excerpt(text)));
  }
  return *duration;
}

void look(FabricPoller& poller, Observations& seen) {
  seen.sweep = poller.read_once(ServedValues::kTotals);
  const FabricSnapshot& snapshot = *seen.sweep.snapshot;
  if (!snapshot.stats.problem.empty()) throw std::runtime_error(snapshot.stats.problem);
  if (const ExpectedTopology* plan = snapshot.findings->plan(); plan && !plan->problems.empty()) {
    throw InputError(
        fmt::format("{} of the plan's rows cannot be used; correct them", plan->problems.size()));
  }
  for (const FabricEvent& event : seen.sweep.events) {
    if (event.kind == EventKind::kErrors) seen.rises[event.port][event.counter] += event.increase;
  }
}

Observations watch(const Settings& settings, Duration duration, const Words& patterns) {
  using Clock = std::chrono::steady_clock;
  constexpr Duration kRedrawInterval = std::chrono::milliseconds(250);
  FabricPoller poller(settings);
  Observations seen;
  look(poller, seen);
  if (duration == Duration()) return seen;
  // A mistyped --nodes must not cost the whole watch.
  const CheckScope valid(*seen.sweep.snapshot, patterns);

  const ProgressBar bar(duration);
  const Instant start = Clock::now();
  for (Instant due = start; due < start + duration;) {
    due = std::min(std::max(due + settings.monitor.sweep_interval, Clock::now()), start + duration);
    for (Instant now = Clock::now(); now < due; now = Clock::now()) {
      bar.show(now - start, seen.sweep.snapshot->verdicts->faulty.size());
      std::this_thread::sleep_for(std::min(kRedrawInterval, due - now));
    }
    look(poller, seen);
  }
  return seen;
}

CheckResult sum_up(const Settings& settings, Observations& seen, const Words& patterns) {
  const FabricSnapshot& snapshot = *seen.sweep.snapshot;
  const CheckScope scope(snapshot, patterns);
  CheckResult result;
  std::vector<const Node*> switches;
  for (const auto& [guid, node] : snapshot.topology->nodes) {
    if (!scope.has(node)) continue;
    if (node.is_switch()) switches.push_back(&node);
    result.adapters += is_host_adapter(node) ? 1 : 0;
  }
  result.switches = switches.size();
  for (const PortRow& row : snapshot.ports) {
    if (is_primary_end(row) && scope.has(row.labels())) ++result.links;
  }
  result.faults = list_faults(snapshot, [&](const PortLabels& link) { return scope.has(link); });
  result.faults_elsewhere =
      list_faults(snapshot, [](const PortLabels&) { return true; }).size() - result.faults.size();
  seen.disabled = find_disabled_ports(settings, *snapshot.topology, switches);
  result.notes = make_notes(seen, scope);
  return result;
}

int run_check(const CommandLine& command_line) {
  const std::string format = command_line.value_of(kFormatFlag);
  if (!format.empty() && format != "table" && format != "csv" && format != "json")
    throw InputError(
        fmt::format("--format cannot be {}; write table, csv or json", excerpt(format)));
  const Duration duration = duration_to_watch(command_line.value_of(kDurationFlag));
  const std::string nodes = command_line.value_of(kNodesFlag);
  const Words patterns = nodes.empty() ? Words() : expand_hostlist(nodes);
  Settings settings = load_settings(command_line);
  if (settings.mode == Mode::kHost)
    throw InputError("check has to send MADs, which mode host forbids; add --mode=fabric");
  // A host that goes away during the watch is not given time to come back.
  settings.monitor.health.boot_time = {};
  CommandOutput output(command_line);

  Observations seen = watch(settings, duration, patterns);
  CheckResult result = sum_up(settings, seen, patterns);
  result.watched = duration;
  output(format == "csv"    ? faults_csv(result.faults)
         : format == "json" ? check_json(result)
                            : check_table(result));
  output.commit();
  return result.faults.empty() ? 0 : kFaultsFoundStatus;
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help =
              "List the faulty links, worst first. Saves and clears nothing. Exits with 0 if "
              "there are none, 2 if there are some, and 1 if it could not look.",
          .flags = {kFormatFlag, kDurationFlag, kNodesFlag, kOutputFlag},
          .run = run_check};
}

}  // namespace ibfabric
