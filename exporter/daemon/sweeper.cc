#include "exporter/daemon/sweeper.h"

namespace ibfabric {
namespace {

// The thread waits in libibumad, where nothing else can wake it.
constexpr std::chrono::milliseconds kOrdersPeriod{100};

}  // namespace

Sweeper::Sweeper(Controls& controls, PublicationSlot& slot, Observer observer)
    : controls_(controls),
      observer_(std::move(observer)),
      orders_(controls.orders()),
      store_(orders_.settings->state_directory, "fabric"),
      publisher_(store_, slot) {
  store_.load([this](std::string_view state) {
    auto resumed = std::make_unique<FabricPoller>(*orders_.settings);
    resumed->monitor().restore(state);
    poller_ = std::move(resumed);
  });
  if (!poller_) poller_ = std::make_unique<FabricPoller>(*orders_.settings);
}

void Sweeper::run() {
  using std::chrono::steady_clock;
  for (follow(controls_.orders()); !orders_.stop; follow(controls_.orders())) {
    busy_.start();
    std::optional<SweepResult> result = poller_->run_until(steady_clock::now() + kOrdersPeriod);
    if (!result) continue;
    log_.update(*result->snapshot);
    observer_(*result);
    publisher_.submit(
        {std::move(result->reports), std::move(result->snapshot), orders_.settings->exposition},
        std::move(result->state));
  }
  // Registers that were cleared since the last sweep no longer hold what they had counted.
  publisher_.finish(poller_->monitor().state());
}

void Sweeper::follow(Orders orders) {
  if (orders.revision == orders_.revision) return;
  if (orders.settings != orders_.settings) poller_->reconfigure(*orders.settings);
  if (orders.paused != orders_.paused) poller_->monitor().set_paused(orders.paused);
  if (orders.sweeps_asked != orders_.sweeps_asked) poller_->monitor().sweep_now();
  orders_ = std::move(orders);
  controls_.confirm(orders_);
}

}  // namespace ibfabric
