#pragma once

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

  // The body of its thread: returns when asked to stop.
  void run();

  // From any thread.
  StateStatus state_status() const { return store_.status(); }
  bool is_stuck(Duration limit) const { return busy_.exceeds(limit); }

 private:
  Duration interval() const;
  void read();
  void follow(DesiredState desired);

  Controls& controls_;
  PublicationSlot& slot_;
  DesiredState desired_;
  StateStore store_;
  SysfsRunner runner_;
  Instant due_ = std::chrono::steady_clock::now();
  BusyTimer busy_;
};

}  // namespace ibfabric
