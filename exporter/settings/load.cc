#include "exporter/settings/load.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <random>

#include "collectors/counting/counter_table.h"
#include "collectors/metric.h"
#include "collectors/text/node_name_map.h"
#include "exporter/settings/settings_file.h"
#include "exporter/settings/yaml_file.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr Duration kLongestStampedInterval = kOldestStampedSample - std::chrono::minutes(1);

// One for the life of the process, so that a reload leaves a grace period as it was.
std::uint64_t process_jitter_seed() {
  static const std::uint64_t seed = std::random_device()();
  return seed;
}

void apply_flags(const CommandLine& command_line, std::span<const Setting> table) {
  for (const Setting& setting : table) {
    const auto flag = command_line.flags.find(setting.name);
    if (flag == command_line.flags.end()) continue;
    try {
      setting.binding.set(flag->second);
    } catch (const InputError& error) {
      throw InputError(fmt::format("--{} {}", setting.name, error.what()));
    }
  }
}

void require(bool holds, const std::string& message) {
  if (!holds) throw InputError(message);
}

void check_together(const Settings& settings) {
  require(!settings.state_directory.empty(), "state.directory is empty; name a directory");
  std::map<std::string, Duration> stamped = {{"sweep.interval", settings.monitor.sweep_interval},
                                             {"sysfs.interval", settings.sysfs_interval}};
  for (const CounterRow& row : counter_table()) {
    if (row.is_stamped() && settings.monitor.collectors.has(row.collector) &&
        settings.monitor.intervals.contains(row.collector)) {
      stamped[interval_setting(row.collector)] = settings.monitor.interval_of(row.collector);
    }
  }
  for (const auto& [name, interval] : stamped) {
    require(!settings.exposition.timestamps || interval <= kLongestStampedInterval,
            fmt::format(
                "with a {} over {}, Prometheus would lose sight of stamped samples; shorten it, "
                "or give --no-metrics.timestamps",
                name, format_duration(kLongestStampedInterval)));
  }
  std::error_code error;
  require(std::filesystem::is_directory(settings.sysfs.root, error) ||
              !settings.monitor.collectors.has(&kSysfsCollector),
          fmt::format("path.sysfs is {}, which is not a directory; name where sysfs is mounted",
                      excerpt(settings.sysfs.root.native())));
  const std::string& path = settings.telemetry_path;
  require(path.size() > 1 && path.starts_with('/') && path != "/sd" &&
              path.find_first_of("*?# ") == std::string::npos && !path.starts_with("/-/") &&
              !path.starts_with("/api/") && !path.starts_with("/status/"),
          fmt::format("web.telemetry-path cannot be {}; write a path that no other page has, such "
                      "as /metrics",
                      excerpt(path)));
  require(!settings.http.listen_addresses.empty(),
          "web.listen-address is an empty list; give an address such as :10683");
  require(settings.mode != Mode::kHost || settings.monitor.collectors.has(&kSysfsCollector),
          "mode host exports nothing without the sysfs collector; turn that on");
  require(!parse_guid(settings.m_key_file.filename().native()) ||
              std::filesystem::is_regular_file(settings.m_key_file, error),
          "fabric.m-key-file looks like a key; put the key in a file, and name that file");
}

void read_node_names(Settings& settings) {
  const bool is_default = settings.node_name_map == Settings{}.node_name_map;
  std::error_code error;
  if (is_default && !std::filesystem::exists(settings.node_name_map, error) && !error) return;
  try {
    NodeNameMap map = read_node_name_map(settings.node_name_map);
    settings.monitor.node_names = std::move(map.names);
    settings.name_map_problems = std::move(map.skipped);
  } catch (const InputError& problem) {
    // The host's own map may be for root alone, and nobody asked the exporter to read it.
    if (!is_default) throw;
    settings.name_map_problems = {problem.what()};
  }
}

void read_fabric_files(Settings& settings) {
  if (!settings.m_key_file.empty()) {
    settings.monitor.pipeline.m_key = parse_m_key(TextFile::read(settings.m_key_file, kMebibyte));
  }
  if (!settings.node_name_map.empty()) read_node_names(settings);
  if (!settings.expected_topology_file.empty()) {
    settings.monitor.expected_topology = std::make_shared<const ExpectedTopology>(
        read_expected_topology(settings.expected_topology_file));
  }
}

}  // namespace

std::uint64_t parse_m_key(const TextFile& file) {
  std::optional<std::uint64_t> key;
  for (const auto& [number, text] : file.lines()) {
    const std::string_view word = trim(text.substr(0, text.find('#')));
    if (word.empty()) continue;
    if (key) file.fail(number, "holds more than the M_Key; leave only the key and # comments");
    if (word.starts_with("0x") || word.starts_with("0X")) key = parse_whole_number(word);
    if (!key) file.fail(number, "is not an M_Key; write 0x and up to 16 hex digits");
  }
  if (!key) file.fail(1, "holds no M_Key; write 0x and up to 16 hex digits");
  return *key;
}

Settings load_settings(const CommandLine& command_line) {
  Settings settings;
  const std::vector<Setting> table = settings_table(settings);
  if (!command_line.config_file.empty()) {
    apply_settings_file(TextFile::read(command_line.config_file, kLargestYamlFile), table);
  }
  apply_flags(command_line, table);
  check_together(settings);
  // Host agents may share the poller's settings without being given its files.
  if (settings.mode == Mode::kFabric) read_fabric_files(settings);
  // A reload's settings may yet be refused, so only the first ones set up the log here.
  static std::once_flag first_load;
  std::call_once(first_load, configure_log, settings.log_level, settings.log_format);
  for (const std::string& problem : settings.name_map_problems) {
    write_log(LogLevel::kWarn, "skipped in the node name map", {{"problem", problem}});
  }

  settings.sysfs.retention = settings.monitor.retention;
  settings.monitor.jitter_seed = process_jitter_seed();
  const PipelineOptions& mads = settings.monitor.pipeline;
  settings.discovery.window = mads.smp_window;
  // The kernel's retries keep their transaction ID, so a slow reply can answer any of them.
  settings.discovery.smp_timeout =
      std::max<Duration>(mads.timeout / (mads.retries + 1), std::min(mads.timeout, kQuickTimeout));
  settings.discovery.retries = mads.retries;
  settings.discovery.m_key = mads.m_key;
  return settings;
}

Words changes_on_reload(Settings running, Settings loaded) {
  const std::vector<Setting> before = settings_table(running);
  const std::vector<Setting> after = settings_table(loaded);
  Words changed;
  Words fixed;
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].binding.get() == after[i].binding.get()) continue;
    (before[i].change == Change::kOnReload ? changed : fixed).push_back(before[i].name);
  }
  require(fixed.empty(), fmt::format("{} cannot change while the exporter runs; restart it, or "
                                     "undo that change",
                                     fmt::join(fixed, ", ")));
  return changed;
}

}  // namespace ibfabric
