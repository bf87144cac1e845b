#include "exporter/daemon/controls.h"

namespace ibfabric {

Controls::Controls(std::shared_ptr<const Settings> settings)
    : desired_{.settings = std::move(settings)} {}

DesiredState Controls::desired() const {
  const std::scoped_lock lock(mutex_);
  return desired_;
}

void Controls::change(const std::function<void(DesiredState&)>& edit) {
  const std::scoped_lock lock(mutex_);
  edit(desired_);
  ++desired_.revision;
  changed_.notify_all();
}

DesiredState Controls::wait_for_change(const DesiredState& known, Instant limit) const {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, limit, [&] { return desired_.revision != known.revision; });
  return desired_;
}

void Controls::confirm(const DesiredState& followed) {
  const std::scoped_lock lock(mutex_);
  confirmed_ = followed.revision;
  changed_.notify_all();
}

bool Controls::wait_until_followed(Instant limit) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_until(lock, limit,
                             [this, wanted = desired_.revision] { return confirmed_ >= wanted; });
}

}  // namespace ibfabric
