#pragma once

#include <functional>
#include <memory>

#include "exporter/daemon/controls.h"
#include "exporter/daemon/publisher.h"
#include "exporter/exposition/publication_slot.h"
#include "exporter/fabric_poller.h"
#include "exporter/logging/sweep_log.h"
#include "exporter/state/state_store.h"

namespace ibfabric {

// The producer of the fabric's series.
class Sweeper {
 public:
  // Sees every result, on the sweeper's thread, even one that the next replaces unserved.
  using Observer = std::function<void(const SweepResult&)>;

  // Resumes from saved state, and sends nothing yet. Throws InputError.
  Sweeper(Controls& controls, PublicationSlot& slot, Observer observer);

  // The body of its thread: returns when asked to stop.
  void run();

  // From any thread.
  StateStatus state_status() const { return store_.status(); }
  bool is_stuck(Duration limit) const { return busy_.exceeds(limit) || publisher_.is_stuck(limit); }

 private:
  void follow(DesiredState desired);

  Controls& controls_;
  PublicationSlot& slot_;
  Observer observer_;
  DesiredState desired_;
  StateStore store_;
  std::unique_ptr<FabricPoller> poller_;
  SweepLog log_;
  BusyTimer busy_;
  Publisher publisher_;
};

}  // namespace ibfabric
