#include "exporter/daemon/host_reader.h"

#include "exporter/daemon/publisher.h"

namespace ibfabric {

// The two modes keep different files, so a poller and an agent can share a state directory.
HostReader::HostReader(Controls& controls, PublicationSlot& slot)
    : controls_(controls),
      slot_(slot),
      orders_(controls.desired()),
      store_(orders_.settings->state_directory,
             orders_.settings->mode == Mode::kHost ? "host" : "sysfs"),
      runner_(orders_.settings->sysfs) {
  store_.load([this](std::string_view state) { runner_.restore(state); });
}

void HostReader::run() {
  while (!orders_.stop) {
    if (const Instant now = std::chrono::steady_clock::now(); now >= due_) {
      busy_.start();
      if (!orders_.paused) read();
      busy_.stop();
      due_ += ((now - due_) / interval() + 1) * interval();
    }
    follow(controls_.wait_for_change(orders_, due_));
  }
}

std::optional<CollectorStatus> HostReader::collector_status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

Duration HostReader::interval() const {
  const Settings& settings = *orders_.settings;
  return settings.sysfs_interval != Duration{} ? settings.sysfs_interval
                                               : settings.monitor.sweep_interval;
}

// The devices are read on threads of their own, and the result is small, so this one publishes.
void HostReader::read() {
  Publication publication{.options = orders_.settings->exposition};
  std::optional<CollectorStatus> status;
  if (orders_.settings->monitor.collectors.has(&kSysfsCollector)) {
    SysfsResult result = runner_.read(interval());
    if (!result.notice.empty()) {
      write_log(result.status.success ? LogLevel::kInfo : LogLevel::kWarn, result.notice);
    }
    publication.reports = {std::move(result.report)};
    if (!store_.save(std::move(result.state))) withhold_totals(publication);
    status = result.status;
  }
  {
    const std::scoped_lock lock(mutex_);
    status_ = status;
  }
  slot_.publish(std::move(publication));
}

void HostReader::follow(DesiredState orders) {
  if (orders.revision == orders_.revision) return;
  if (orders.settings != orders_.settings) runner_.reconfigure(orders.settings->sysfs);
  due_ = std::chrono::steady_clock::now();  // A reload, a resume and a sweep all call for a read.
  orders_ = std::move(orders);
  if (orders_.settings->mode == Mode::kHost) controls_.confirm(orders_);
}

}  // namespace ibfabric
