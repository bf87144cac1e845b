#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "exporter/settings/settings.h"

namespace ibfabric {

// What the producers (Sweeper and HostReader) should be doing. It is a state rather than a queue,
// so nothing piles up behind a producer that is stuck.
struct DesiredState {
  std::uint64_t revision = 0;
  std::shared_ptr<const Settings> settings;
  bool paused = false;
  std::uint64_t sweeps_asked = 0;
  bool stop = false;
};

// Passes the desired state from requests and signals to the producers. Any thread may call it.
class Controls {
 public:
  explicit Controls(std::shared_ptr<const Settings> settings);

  DesiredState desired() const;
  void change(const std::function<void(DesiredState&)>& edit);

  // For producers. Returns at `limit`, or as soon as the state differs from `known`.
  DesiredState wait_for_change(const DesiredState& known, Instant limit) const;
  // The main producer says which state it has put into force.
  void confirm(const DesiredState& followed);
  // Whether it has confirmed the latest by `limit`.
  bool wait_until_followed(Instant limit) const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  DesiredState desired_;
  std::uint64_t confirmed_ = 0;
};

}  // namespace ibfabric
