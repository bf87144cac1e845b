#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "collectors/reading/counter_source.h"

namespace ibfabric {

inline constexpr std::string_view kDefaultPluginDirectory = "/run/ibfabric_opensm";
inline constexpr std::string_view kDefaultDumpFile = "/var/log/opensm_port_counters.log";

// The two ways to read OpenSM's PerfMgr. Neither touches its file before the first read, as OpenSM
// may start later than the exporter.
std::unique_ptr<CounterSource> make_plugin_source(const std::filesystem::path& directory);
std::unique_ptr<CounterSource> make_dump_source(const std::filesystem::path& file);

std::span<const MetricSpec> opensm_source_metrics();

}  // namespace ibfabric
