#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "collectors/links/expected_topology.h"
#include "collectors/monitor_options.h"
#include "collectors/opensm/sources.h"
#include "collectors/sl2vl/sl2vl_dump.h"
#include "collectors/sysfs/sysfs_options.h"
#include "exporter/exposition/variant.h"
#include "exporter/http/http_server.h"
#include "exporter/logging/event_log.h"
#include "exporter/logging/log.h"
#include "exporter/settings/setting.h"
#include "fabric/discovery/child_discoverer.h"
#include "fabric/mad/local_port.h"

namespace ibfabric {

enum class Mode : std::uint8_t { kFabric, kHost };
inline constexpr std::array<std::string_view, 2> kModeNames = {"fabric", "host"};

enum class Source : std::uint8_t { kFabric, kOpensmPlugin, kOpensmDump };
inline constexpr std::array<std::string_view, 3> kSourceNames = {"fabric", "opensm-plugin",
                                                                 "opensm-dump"};

// Every setting, at its default. settings_table() gives each its name.
struct Settings {
  Mode mode = Mode::kFabric;

  HttpOptions http;
  std::string telemetry_path = "/metrics";
  bool enable_lifecycle = false;
  ExpositionOptions exposition;

  AccessOptions access;
  MonitorOptions monitor;
  DiscoveryOptions discovery;
  int sl2vl_dump_smps_per_second = kDefaultDumpSmpsPerSecond;
  std::filesystem::path m_key_file;
  std::filesystem::path capture_file;
  std::filesystem::path node_name_map = "/etc/rdma/ib-node-name-map";
  Words name_map_problems;  // What was skipped of that file.
  std::filesystem::path expected_topology_file;

  SysfsOptions sysfs;
  Duration sysfs_interval{};  // At 0, the sweep's.

  Source source = Source::kFabric;
  std::filesystem::path plugin_directory = kDefaultPluginDirectory;
  std::filesystem::path dump_file = kDefaultDumpFile;

  std::filesystem::path state_directory = "/var/lib/ibfabric_exporter";
  EventLogOptions events;
  LogLevel log_level = LogLevel::kInfo;
  LogFormat log_format = LogFormat::kLogfmt;
};

// The name of the setting for a collector's interval.
std::string interval_setting(CollectorId id);

// The rows refer into `settings`. Those of one section are adjacent.
std::vector<Setting> settings_table(Settings& settings);

}  // namespace ibfabric
