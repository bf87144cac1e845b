#include "exporter/fabric_poller.h"

#include "collectors/opensm/sources.h"
#include "exporter/log.h"

namespace ibfabric {
namespace {

std::unique_ptr<CounterSource> make_source(const Settings& settings) {
  if (settings.source == Source::kOpensmPlugin)
    return make_plugin_source(settings.plugin_directory);
  if (settings.source == Source::kOpensmDump) return make_dump_source(settings.dump_file);
  return nullptr;
}

}  // namespace

FabricPoller::FabricPoller(const Settings& settings)
    : transport_(settings.access),
      discoverer_(transport_, settings.discovery),
      monitor_(transport_, discoverer_, settings.monitor, make_source(settings)),
      is_device_named_(!settings.access.device.empty()) {}

std::optional<SweepResult> FabricPoller::run_until(Instant limit) {
  std::optional<SweepResult> result = monitor_.run_until(limit);
  log_port_choice();
  return result;
}

SweepResult FabricPoller::read_once() {
  SweepResult result = monitor_.read_once();
  log_port_choice();
  return result;
}

void FabricPoller::log_port_choice() {
  const PortChoice& choice = transport_.ports();
  if (choice.passed_over.empty() || choice.passed_over == passed_over_) return;
  passed_over_ = choice.passed_over;
  write_log(is_device_named_ ? LogLevel::kInfo : LogLevel::kWarn,
            "other Active ports may lead to other subnets; --fabric.device and --fabric.port "
            "choose the one to watch",
            {{"device", choice.performance.device},
             {"port", static_cast<std::uint64_t>(choice.performance.number)},
             {"passed_over", passed_over_}});
}

void FabricPoller::reconfigure(const Settings& settings) {
  discoverer_.set_options(settings.discovery);
  monitor_.reconfigure(settings.monitor);
}

}  // namespace ibfabric
