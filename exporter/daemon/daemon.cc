#include "exporter/daemon/daemon.h"

#include <malloc.h>

#include <thread>

#include "collectors/sysfs/device_reader.h"
#include "exporter/api/api.h"
#include "exporter/build_info.h"
#include "exporter/daemon/host_reader.h"
#include "exporter/daemon/lifecycle.h"
#include "exporter/daemon/service_manager.h"
#include "exporter/daemon/signals.h"
#include "exporter/daemon/sweeper.h"
#include "exporter/http/metrics_routes.h"
#include "exporter/own_metrics/own_metrics.h"
#include "exporter/settings/load.h"

namespace ibfabric {
namespace {

constexpr int kLargeBufferBytes = 256 << 10;

class Daemon {
 public:
  Daemon(const CommandLine& command_line, Settings settings)
      : controls_(std::make_shared<const Settings>(std::move(settings))),
        lifecycle_(command_line, controls_, events_, fabric_slot_, host_slot_) {
    if (this->settings()->mode == Mode::kFabric) {
      sweeper_.emplace(controls_, fabric_slot_, [this](const SweepResult& result) {
        events_.record(result.events, *result.snapshot->topology, std::chrono::steady_clock::now());
        api_.observe(*result.snapshot);
      });
    }
    host_reader_.emplace(controls_, host_slot_);
  }

  // No MAD is sent before the listener is up, so a start that fails leaves the fabric untouched.
  void run(Signals& signals) {
    const HttpServer server(settings()->http, routes());
    for (const std::string& url : server.urls()) {
      write_log(LogLevel::kInfo, "listening", {{"url", url}});
    }
    // ibsim's preloaded library sets itself up at first use, which two threads must not do at once.
    list_devices(settings()->sysfs);
    std::vector<std::jthread> producers;
    producers.emplace_back([this] { host_reader_->run(); });
    if (sweeper_) producers.emplace_back([this] { sweeper_->run(); });
    notify_service_manager("READY=1");

    while (signals.wait() == Signals::Request::kReload) lifecycle_.reload();

    controls_.change([](DesiredState& desired) { desired.stop = true; });
    notify_service_manager("STOPPING=1");
    write_log(LogLevel::kInfo, "stopping");
  }

 private:
  std::shared_ptr<const Settings> settings() const { return controls_.desired().settings; }

  std::vector<HttpRoute> routes() {
    std::vector<HttpRoute> all = metrics_routes({
        .fabric = &fabric_slot_,
        .host = &host_slot_,
        .own_metrics = std::bind_front(&Daemon::collect_health, this),
        .enabled_collectors = [this] { return settings()->monitor.collectors; },
        .ready = [this] { return is_ready(); },
        .telemetry_path = settings()->telemetry_path,
    });
    for (HttpRoute& route : all) {
      if (route.path != "/-/healthy" && route.path != "/-/ready") continue;
      route.handler = [this, answer = route.handler](const HttpRequest& request) {
        return is_sweeper_stuck() || host_reader_->is_stuck(longest_step())
                   ? text_response(503, "Stuck: a driver or a file system does not answer.")
                   : answer(request);
      };
    }
    for (const auto& more : {lifecycle_.routes(), api_.routes()}) {
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }

  Duration longest_step() const {
    return std::max<Duration>(std::chrono::seconds(10), 3 * settings()->monitor.sweep_interval);
  }

  bool is_sweeper_stuck() const { return sweeper_ && sweeper_->is_stuck(longest_step()); }

  bool is_ready() const {
    const auto fabric = fabric_slot_.latest();
    return host_slot_.latest() && (!sweeper_ || (fabric && fabric->snapshot->stats.sweeps != 0));
  }

  std::vector<prometheus::MetricFamily> collect_health(const Publication* fabric,
                                                       const Publication* host) const {
    const DesiredState desired = controls_.desired();
    DaemonHealth daemon{.sweep_interval = desired.settings->monitor.sweep_interval,
                        .paused = desired.paused,
                        .last_reload_successful = lifecycle_.last_reload_successful(),
                        .suppressed_events = events_.suppressed()};
    if (sweeper_) daemon.stores.push_back(sweeper_->state_status());
    daemon.stores.push_back(host_reader_->state_status());
    MonitorStats stats = fabric != nullptr ? fabric->snapshot->stats : MonitorStats{};
    if (is_sweeper_stuck()) stats.fabric_up = false;
    return collect_own_metrics({.fabric = sweeper_ ? &stats : nullptr,
                                .sysfs = host != nullptr ? host->sysfs_status : std::nullopt,
                                .daemon = daemon});
  }

  ApiSettings api_settings() const {
    const auto current = settings();
    return {std::string(kModeNames[static_cast<std::size_t>(current->mode)]),
            std::string(kSourceNames[static_cast<std::size_t>(current->source)]),
            current->monitor.sweep_interval, current->telemetry_path};
  }

  Controls controls_;
  EventLog events_;
  PublicationSlot fabric_slot_;
  PublicationSlot host_slot_;
  Lifecycle lifecycle_;
  Api api_{{.fabric = [this] { return fabric_slot_.latest(); },
            .host = [this] { return host_slot_.latest(); },
            .events = [this] { return events_.recent(); },
            .settings = [this] { return api_settings(); },
            .is_sweeper_stuck = [this] { return is_sweeper_stuck(); }}};
  std::optional<Sweeper> sweeper_;  // Absent in host mode.
  std::optional<HostReader> host_reader_;
};

}  // namespace

void run_daemon(const CommandLine& command_line) {
  // Each sweep makes a few large buffers. Left to itself, malloc would learn to keep them.
  mallopt(M_MMAP_THRESHOLD, kLargeBufferBytes);
  Signals signals;
  start_log_thread();
  Settings settings = load_settings(command_line);
  configure_log(settings.log_level, settings.log_format);
  write_log(LogLevel::kInfo, "starting",
            {{"version", build_version()},
             {"revision", build_revision()},
             {"mode", kModeNames[static_cast<std::size_t>(settings.mode)]}});
  Daemon(command_line, std::move(settings)).run(signals);
  flush_log(std::chrono::seconds(1));
}

}  // namespace ibfabric
