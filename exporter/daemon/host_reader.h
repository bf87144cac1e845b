#pragma once

#include <mutex>
#include <optional>

#include "exporter/daemon/busy_timer.h"
#include "exporter/daemon/controls.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/state/state_store.h"
#include "exporter/sysfs/sysfs_runner.h"

namespace ibfabric {

// The producer of this host's series, from sysfs.
class HostReader {
 public:
  // Resumes from saved state, and reads nothing yet. Throws InputError.
  HostReader(Controls& controls, PublicationSlot& slot);

  // The body of its thread: returns when ordered to stop.
  void run();

  // From any thread.
  StateStatus state_status() const { return store_.status(); }
  std::optional<CollectorStatus> collector_status() const;
  bool is_stuck(Duration limit) const { return busy_.exceeds(limit); }

 private:
  Duration interval() const;
  void read();
  void follow(DesiredState orders);

  Controls& controls_;
  PublicationSlot& slot_;
  DesiredState orders_;
  StateStore store_;
  SysfsRunner runner_;
  Instant due_ = std::chrono::steady_clock::now();
  BusyTimer busy_;
  mutable std::mutex mutex_;
  std::optional<CollectorStatus> status_;
};

}  // namespace ibfabric
