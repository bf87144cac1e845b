#include "exporter/daemon/host_reader.h"

#include "exporter/daemon/publisher.h"

namespace ibfabric {

// The two modes keep different files, so a poller and an agent can share a state directory.
HostReader::HostReader(Controls& controls, PublicationSlot& slot)
    : controls_(controls),
      slot_(slot),
      desired_(controls.desired()),
      store_(desired_.settings->state_directory,
             desired_.settings->mode == Mode::kHost ? "host" : "sysfs"),
      runner_(desired_.settings->sysfs) {
  store_.load([this](std::string_view state) { runner_.restore(state); });
}

void HostReader::run() {
  while (!desired_.stop) {
    if (const Instant now = std::chrono::steady_clock::now(); now >= due_) {
      busy_.start();
      if (!desired_.paused) read();
      busy_.stop();
      due_ += ((now - due_) / interval() + 1) * interval();
    }
    follow(controls_.wait_for_change(desired_, due_));
  }
}

Duration HostReader::interval() const {
  const Settings& settings = *desired_.settings;
  return settings.sysfs_interval != Duration{} ? settings.sysfs_interval
                                               : settings.monitor.sweep_interval;
}

// The devices are read on threads of their own, and the result is small, so this one publishes.
void HostReader::read() {
  Publication publication{.options = desired_.settings->exposition};
  if (desired_.settings->monitor.collectors.has(&kSysfsCollector)) {
    SysfsResult result = runner_.read(interval(), desired_.settings->monitor.health);
    if (!result.notice.empty()) {
      write_log(result.status.success ? LogLevel::kInfo : LogLevel::kWarn, result.notice);
    }
    publication.reports = {std::move(result.report)};
    if (result.verdicts && desired_.settings->monitor.collectors.has(&kHealthCollector)) {
      publication.reports.push_back(std::move(result.verdicts));
    }
    if (!store_.save(std::move(result.state))) withhold_totals(publication);
    publication.sysfs_status = result.status;
  }
  slot_.publish(std::move(publication));
}

void HostReader::follow(DesiredState desired) {
  if (desired.revision == desired_.revision) return;
  if (desired.settings != desired_.settings) runner_.reconfigure(desired.settings->sysfs);
  due_ = std::chrono::steady_clock::now();  // A reload, a resume and a sweep all call for a read.
  for (const LinkRequest& request : desired.link_requests) {
    if (request.number <= desired_.last_link_request()) continue;
    if (request.kind == LinkRequest::Kind::kForget) {
      runner_.judge().forget(request.device, request.device_port);
    } else {
      runner_.judge().mark_repaired(request.device, request.device_port,
                                    {desired.settings->monitor.health, interval(), system_time()});
    }
  }
  desired_ = std::move(desired);
  if (desired_.settings->mode == Mode::kHost) controls_.confirm(desired_);
}

}  // namespace ibfabric
