#include "exporter/daemon/sweeper.h"

namespace ibfabric {
namespace {

// The thread waits in libibumad, where nothing else can wake it.
constexpr std::chrono::milliseconds kControlsPollPeriod{100};

}  // namespace

Sweeper::Sweeper(Controls& controls, PublicationSlot& slot, Observer observer)
    : controls_(controls),
      slot_(slot),
      observer_(std::move(observer)),
      desired_(controls.desired()),
      store_(desired_.settings->state_directory, "fabric"),
      publisher_(store_, slot) {
  store_.load([this](std::string_view state) {
    auto resumed = std::make_unique<FabricPoller>(*desired_.settings);
    resumed->monitor().restore(state);
    poller_ = std::move(resumed);
  });
  if (!poller_) poller_ = std::make_unique<FabricPoller>(*desired_.settings);
}

void Sweeper::run() {
  using std::chrono::steady_clock;
  for (follow(controls_.desired()); !desired_.stop; follow(controls_.desired())) {
    busy_.start();
    std::optional<SweepResult> result =
        poller_->run_until(steady_clock::now() + kControlsPollPeriod);
    if (!result) continue;
    slot_.drop_idle_renderings();
    log_.update(*result->snapshot);
    observer_(*result);
    publisher_.submit({.reports = std::move(result->reports),
                       .snapshot = std::move(result->snapshot),
                       .options = desired_.settings->exposition,
                       .paused = desired_.paused},
                      poller_->monitor().state());
  }
  // Save once more: what was in registers cleared since the last sweep exists only in memory.
  publisher_.finish(poller_->monitor().state());
}

void Sweeper::follow(DesiredState desired) {
  if (desired.revision == desired_.revision) return;
  if (desired.settings != desired_.settings) poller_->reconfigure(*desired.settings);
  if (desired.paused != desired_.paused) poller_->monitor().set_paused(desired.paused);
  if (desired.sweeps_asked != desired_.sweeps_asked) poller_->monitor().sweep_now();
  if (desired.discoveries_asked != desired_.discoveries_asked) poller_->monitor().discover_now();
  for (const LinkRequest& request : desired.link_requests) {
    if (request.number <= desired_.last_link_request()) continue;
    for (const PortKey port : request.ports) {
      if (request.kind == LinkRequest::Kind::kRepaired) poller_->monitor().mark_repaired(port);
      if (request.kind == LinkRequest::Kind::kForget) poller_->monitor().forget_link(port);
    }
  }
  desired_ = std::move(desired);
  controls_.confirm(desired_);
}

}  // namespace ibfabric
