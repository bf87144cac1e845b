#include "exporter/fabric_poller.h"

#include "collectors/links/findings_report.h"
#include "collectors/opensm/sources.h"
#include "exporter/logging/passed_over_ports.h"
#include "fabric/mad/capture.h"

namespace ibfabric {
namespace {

std::unique_ptr<CounterSource> make_source(const Settings& settings) {
  if (settings.source == Source::kOpensmPlugin)
    return make_plugin_source(settings.plugin_directory);
  if (settings.source == Source::kOpensmDump) return make_dump_source(settings.dump_file);
  return nullptr;
}

void log_end_of_capture(const std::string& why) {
  write_log(LogLevel::kWarn, "the capture has ended; later MADs are not in the file of mad.capture",
            {{"problem", why}});
}

}  // namespace

FabricPoller::FabricPoller(const Settings& settings)
    : transport_(settings.access),
      capture_(settings.capture_file.empty()
                   ? nullptr
                   : std::make_unique<CapturingTransport>(transport_, settings.capture_file,
                                                          log_end_of_capture)),
      discoverer_(transport_, settings.discovery),
      monitor_(capture_ ? *capture_ : transport_, discoverer_, settings.monitor,
               make_source(settings)),
      access_(settings.access) {}

std::optional<SweepResult> FabricPoller::run_until(Instant limit) {
  std::optional<SweepResult> result = monitor_.run_until(limit);
  log_port_choice();
  if (result) log_plan_problems(*result->snapshot);
  return result;
}

SweepResult FabricPoller::read_once(ServedValues values) {
  SweepResult result = monitor_.read_once(values);
  log_port_choice();
  log_plan_problems(*result.snapshot);
  return result;
}

void FabricPoller::log_port_choice() {
  const PortChoice& choice = transport_.ports();
  if (choice.passed_over.empty() || choice.passed_over == passed_over_) return;
  passed_over_ = choice.passed_over;
  log_passed_over_ports(choice, access_);
}

void FabricPoller::log_plan_problems(const FabricSnapshot& snapshot) {
  constexpr std::size_t kMostLogged = 10;
  const ExpectedTopology* plan = snapshot.findings->plan();
  if (plan == nullptr || plan->problems == plan_problems_) return;
  plan_problems_ = plan->problems;
  for (const std::string& problem : plan_problems_ | std::views::take(kMostLogged)) {
    write_log(LogLevel::kError, "a row of the expected topology cannot be used",
              {{"problem", problem}});
  }
}

void FabricPoller::reconfigure(const Settings& settings) {
  discoverer_.set_options(settings.discovery);
  monitor_.reconfigure(settings.monitor);
}

}  // namespace ibfabric
