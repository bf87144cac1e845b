#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "exporter/settings/settings.h"

namespace ibfabric {

// What an operator has said of some links: of the fabric, or else of one of this host's devices.
struct LinkRequest {
  enum class Kind : std::uint8_t { kRepaired, kForget };

  Kind kind = Kind::kRepaired;
  std::vector<PortKey> ports;
  std::string device;
  std::string device_port;   // Empty for all.
  std::uint64_t number = 0;  // Counts from 1.
};

// What the producers (Sweeper and HostReader) should be doing. It is a state rather than a queue,
// so nothing piles up behind a producer that is stuck.
struct DesiredState {
  std::uint64_t revision = 0;
  std::shared_ptr<const Settings> settings;
  bool paused = false;
  std::uint64_t sweeps_asked = 0;
  std::uint64_t discoveries_asked = 0;
  std::vector<LinkRequest> link_requests;  // The latest few, oldest first.
  bool stop = false;

  std::uint64_t last_link_request() const {
    return link_requests.empty() ? 0 : link_requests.back().number;
  }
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
