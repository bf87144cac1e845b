#include "exporter/settings/settings.h"

#include <fmt/format.h>

#include "collectors/sl2vl/sl2vl_collector.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using Table = std::vector<Setting>;

using enum Change;
constexpr Duration kShortestInterval = 10ms;
constexpr Duration kDay = 24h;

Binding bind_interval(Duration& variable) {
  return bind_duration(variable, kShortestInterval, 30 * kDay);
}

Table web_settings(Settings& s) {
  return {
      {"web.listen-address", bind_list(s.http.listen_addresses, "ADDRESS"),
       "Where to listen, as :port, host:port or [IPv6]:port. It may be given several times.",
       kOnRestart},
      {"web.config.file", bind_path(s.http.web_config_file, "FILE"),
       "TLS and basic authentication, in exporter-toolkit's format.", kOnRestart},
      {"web.telemetry-path", bind_text(s.telemetry_path, "PATH"), "Where metrics are served.",
       kOnRestart},
      {"web.max-requests", bind_number(s.http.max_requests, 1, 1000),
       "Requests served at once, besides health checks.", kOnRestart},
      {"web.response-timeout", bind_duration(s.http.response_timeout, 100ms, 1h),
       "How long a client may take to read a whole response.", kOnRestart},
      {"web.enable-lifecycle", bind_switch(s.enable_lifecycle),
       "Accept POST on /-/pause, /-/resume, /-/sweep, /-/discover, /-/reload, /-/repaired and "
       "/-/forget."},
      {"metrics.timestamps", bind_switch(s.exposition.timestamps),
       "Stamp traffic and wait samples with their port's read time, which keeps rates exact."},
      {"metrics.node-names", bind_switch(s.exposition.node_names),
       "Put node_name and remote_node_name on every port series. A renamed node then starts new "
       "series."},
  };
}

Table fabric_settings(Settings& s) {
  constexpr int kHighestPort = 254;
  auto& port = s.access.port;
  return {
      {"fabric.device", bind_text(s.access.device, "NAME"),
       "The local adapter, such as mlx5_0. If empty, the first with an active InfiniBand port.",
       kOnRestart},
      {"fabric.port",
       bind_number([&port] { return static_cast<std::uint64_t>(port.value_or(0)); },
                   [&port](std::uint64_t number) {
                     port = number != 0 ? std::optional(static_cast<int>(number)) : std::nullopt;
                   },
                   0, kHighestPort),
       "The local port. If 0, the first active InfiniBand port.", kOnRestart},
      {"fabric.p-key", bind_number(s.access.p_key, 1, 0xFFFF, Base::kHex),
       "The partition of performance MADs.", kOnRestart},
      {"fabric.service-level", bind_number(s.access.service_level, 0, 15),
       "The SL of performance MADs.", kOnRestart},
      {"fabric.m-key-file", bind_path(s.m_key_file, "FILE"),
       "A file that holds the subnet's M_Key, in hex with its 0x."},
      {"fabric.node-name-map", bind_path(s.node_name_map, "FILE"),
       "Names that replace node descriptions, in rdma-core's format. The default may be absent."},
      {"fabric.host-pattern",
       {.type = "REGEX",
        .set = [&s](const Words& words) { s.monitor.host_pattern = HostPattern(words.front()); },
        .get = [&s] { return Words{s.monitor.host_pattern.text()}; }},
       "Its first group is the host label, in an adapter's name or else its description."},
      {"fabric.expected-topology", bind_path(s.expected_topology_file, "FILE"),
       "Saved output of ibnetdiscover, or a plan in CSV, to check the cabling against."},
      {"sweep.interval", bind_duration(s.monitor.sweep_interval, kShortestInterval, 1h),
       "How often every port's counters are read."},
      {"discovery.interval", bind_interval(s.monitor.discovery_interval),
       "How often the whole subnet is walked. Links under suspicion are checked at once."},
      {"discovery.timeout", bind_duration(s.discovery.deadline, 100ms, 1h),
       "When a walk is given up."},
  };
}

Table counter_settings(Settings& s) {
  return {
      {"counters.source", bind_choice(s.source, {kSourceNames.begin(), kSourceNames.end()}),
       "Read counters from the ports, or take those of OpenSM's PerfMgr.", kOnRestart},
      {"counters.clear", bind_choice(s.monitor.clear, {"auto", "always", "never"}),
       "Whether nearly full registers are cleared. With auto, only if no other manager does so."},
      {"counters.clear-grace", bind_duration(s.monitor.clear_grace, 0s, kDay),
       "How long auto waits for another manager to clear a nearly full register."},
      {"counters.extra-mads-per-second", bind_number(s.monitor.extra_mads_per_second, 100, 100'000),
       "The budget for reading and clearing fast registers between sweeps."},
      {"opensm.plugin-directory", bind_path(s.plugin_directory, "DIRECTORY"),
       "Where the OpenSM plugin keeps its table.", kOnRestart},
      {"opensm.dump-file", bind_path(s.dump_file, "FILE"),
       "The file that 'perfmgr dump_counters' writes.", kOnRestart},
  };
}

// The kernel keeps 512 receive buffers for each kind of MAD, which all programs on the host share.
Table mad_settings(Settings& s) {
  PipelineOptions& mads = s.monitor.pipeline;
  return {
      {"mad.window", bind_number(mads.window, 2, 256),
       "Performance MADs in flight. One that has had no reply for 400 ms no longer counts."},
      {"mad.smp-window", bind_number(mads.smp_window, 2, 32),
       "Subnet management packets in flight, in checks and in discovery. Their lane has no flow "
       "control."},
      {"mad.window-per-destination", bind_number(mads.window_per_destination, 1, 32),
       "Requests in flight to one node."},
      {"mad.max-per-second", bind_number(mads.max_per_second, 0, 10'000'000),
       "A cap on all MADs but discovery's. If 0, there is none."},
      {"mad.timeout", bind_duration(mads.timeout, 1ms, 10s),
       "How long a reply may take. One attempt of each request waits that long, and the others 200 "
       "ms."},
      {"mad.retries", bind_number(mads.retries, 0, 10),
       "How often a lost read is repeated. A clear never is."},
      {"mad.vendor-window", bind_number(mads.vendor_window, 1, 128),
       "NVIDIA's vendor MADs in flight. A switch, or an adapter's port, gets one at a time."},
      {"mad.vendor-per-second", bind_number(mads.vendor_per_second, 1, 100'000),
       "The budget of the firmware, chassis, cables and phy collectors together."},
      {"mad.capture", bind_path(s.capture_file, "FILE"),
       "Write the first 64 MiB of MADs, except discovery's, to this pcap file, with keys zeroed.",
       kOnRestart},
  };
}

Table collector_settings(Settings& s) {
  Table table;
  CollectorSet& set = s.monitor.collectors;
  for (const CollectorId id : all_collectors()) {
    table.push_back(
        {fmt::format("collector.{}", id->name),
         bind_switch([&set, id] { return set.has(id); }, [&set, id](bool on) { set.set(id, on); }),
         fmt::format("Export {}.", id->summary)});
  }
  for (const CollectorId id : all_collectors()) {
    if (!s.monitor.intervals.contains(id)) continue;
    table.push_back({interval_setting(id), bind_interval(s.monitor.intervals[id]),
                     std::string(id->interval_help)});
    if (id != &kSl2vlCollector) continue;
    table.push_back({"sl2vl.smps-per-second",
                     bind_number(s.monitor.sl2vl_smps_per_second, 1, 100000),
                     "The daemon's budget for reading SL-to-VL tables."});
    table.push_back({"sl2vl.dump-smps-per-second",
                     bind_number(s.sl2vl_dump_smps_per_second, 1, 100000),
                     "The budget of the sl2vl command."});
  }
  return table;
}

Table health_settings(HealthOptions& health) {
  constexpr int kMost = 1'000'000'000;
  return {
      {"health.hold", bind_duration(health.hold, 0s, 1h),
       "How long a link must be down, slow or silent before that is a fault."},
      {"health.boot-time", bind_duration(health.boot_time, 0s, kDay),
       "How long a host or switch may take to bring all of its links up."},
      {"health.error-window", bind_duration(health.error_window, 1s, 7 * kDay),
       "How long errors are held against a link."},
      {"health.symbol-errors", bind_number(health.symbol_errors, 1, kMost),
       "Symbol errors within that window that are a fault, up to 100 Gb/s."},
      {"health.fast-symbol-errors", bind_number(health.fast_symbol_errors, 1, kMost),
       "The same on faster links."},
      {"health.receive-errors", bind_number(health.receive_errors, 1, kMost),
       "Receive errors within that window that are a fault."},
      {"health.link-recoveries", bind_number(health.link_recoveries, 1, kMost),
       "Link error recoveries within that window that are a fault."},
      {"health.integrity-errors", bind_number(health.integrity_errors, 1, kMost),
       "Link integrity errors, or buffer overruns, within that window that are a fault."},
      {"health.old-errors", bind_number(health.old_errors, 1, kMost),
       "Errors in a register's first reading that are a fault, as a full register always is."},
      {"health.flap-window", bind_duration(health.flap_window, 1s, 30 * kDay),
       "How long drops are held against a link."},
      {"health.flaps", bind_number(health.flaps, 1, 100),
       "Drops within that window that are a fault, unless reboots explain them."},
      {"health.discard-minutes", bind_number(health.discard_minutes, 1, 15),
       "In how many of the last 15 minutes a link must discard packets for that to be a fault."},
      {"health.congestion-percent", bind_number(health.congestion_percent, 1, 100),
       "The share of its capacity that a congested link loses to waiting, over some minutes."},
      {"health.raw-ber-exponent", bind_number(health.raw_ber_exponent, 1, 18),
       "A bit error rate before FEC of 1e-N is the fault bit_errors."},
      {"health.symbol-ber-exponent", bind_number(health.symbol_ber_exponent, 1, 18),
       "So is a rate of 1e-N after FEC and retransmission, from three errors up."},
      {"health.light-margin-percent", bind_number(health.light_margin_percent, 0, 1000),
       "Light that is less than this far above the module's own low limit is the fault optics."},
  };
}

Table sysfs_settings(Settings& s) {
  return {
      {"path.sysfs", bind_path(s.sysfs.root, "DIRECTORY"), "Where sysfs is mounted."},
      {"sysfs.interval", bind_duration(s.sysfs_interval, 0s, 1h),
       "How often this host's adapters are read. If 0, as often as the sweep."},
      {"sysfs.device-include", bind_list(s.sysfs.include, "PATTERN"),
       "Read only the devices that match one of these shell patterns, such as mlx5_*."},
      {"sysfs.device-exclude", bind_list(s.sysfs.exclude, "PATTERN"),
       "Never read the devices that match one of these shell patterns."},
  };
}

Table process_settings(Settings& s) {
  return {
      {"state.directory", bind_path(s.state_directory, "DIRECTORY"),
       "Where totals are saved. Each poller on a host needs its own.", kOnRestart},
      {"state.retention", bind_duration(s.monitor.retention, 1s, 3650 * kDay),
       "How long an absent port keeps its series and totals, unless its link has the fault down."},
      {"events.max-per-minute", bind_number(s.events.lines_per_minute, 0, 1'000'000),
       "Log lines about errors and link changes. Further events are only counted."},
      {"events.keep", bind_number(s.events.kept, 0, 100'000),
       "Recent events kept for the API and the status page."},
      {"log.level", bind_choice(s.log_level, {kLogLevelNames.begin(), kLogLevelNames.end()}),
       "The least severe lines that are logged."},
      {"log.format", bind_choice(s.log_format, {"logfmt", "json"}), "The form of log lines."},
  };
}

}  // namespace

std::string interval_setting(CollectorId id) { return flag_spelling(id->name) + ".interval"; }

std::vector<Setting> settings_table(Settings& settings) {
  Table table = {
      {"mode", bind_choice(settings.mode, {kModeNames.begin(), kModeNames.end()}),
       "Poll the whole subnet and sysfs, or read this host's sysfs alone and send no MAD.",
       kOnRestart}};
  for (const Table& part : {web_settings(settings), fabric_settings(settings),
                            counter_settings(settings), mad_settings(settings),
                            collector_settings(settings), health_settings(settings.monitor.health),
                            sysfs_settings(settings), process_settings(settings)}) {
    table.insert(table.end(), part.begin(), part.end());
  }
  return table;
}

}  // namespace ibfabric
