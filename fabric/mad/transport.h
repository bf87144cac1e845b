#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fabric/clock.h"
#include "fabric/mad/mad.h"

namespace ibfabric {

// What a redirect may change. Unset members take the configured values.
struct Address {
  Lid lid = kPermissiveLid;
  std::uint32_t queue_pair = 0;
  std::optional<std::uint8_t> service_level;
  std::optional<std::uint16_t> p_key;
};

enum class Sent { kYes, kFailed, kDeviceLost };

enum class Received {
  kReply,
  kTimeout,  // The MAD holds only the header of the request that got no reply.
  kNothing,
  kDeviceLost,
};

// The one seam between the exporter and a fabric. It also tells the time, so that a model can
// run hours in a moment.
class Transport {
 public:
  virtual ~Transport() = default;

  // Returns why no port can be used and what to do about it, or nothing once one is open.
  virtual std::optional<std::string> open() = 0;
  virtual void close() = 0;

  // Sends exactly once. A lost request may never be reported as a timeout.
  virtual Sent send(const Address& to, const Mad& mad, Duration timeout) = 0;
  // Waits until `deadline` at the latest, also while closed.
  virtual Received receive(Mad& mad, Instant deadline) = 0;

  virtual Instant now() const = 0;
  virtual UnixMillis wall_time() const = 0;
};

}  // namespace ibfabric
