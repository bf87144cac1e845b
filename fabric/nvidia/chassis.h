#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <string>

#include "fabric/mad/mad.h"

namespace ibfabric::nvidia {

struct ChassisIdentity {
  std::string serial_number;
  std::string part_number;
  std::string product;
};

std::optional<ChassisIdentity> decode_chassis_identity(const Mad& reply);

// The indexes for Query::kTemperature. Sensor 0 is the chip's hottest point.
std::optional<std::bitset<64>> decode_sensors(const Mad& reply);

struct Temperature {
  std::string sensor_name;  // May be empty.
  double celsius = 0;
  std::optional<double> warning_celsius;  // Where the device's own warning starts.
};

std::optional<Temperature> decode_temperature(const Mad& reply);

using FanSet = std::bitset<16>;

// The indexes for Query::kFanSpeed. A managed switch or a director has none.
std::optional<FanSet> decode_fans(const Mad& reply);
std::optional<unsigned> decode_fan_rpm(const Mad& reply);

// By the device's own limits. Only the fans of decode_fans() count.
struct FanFaults {
  FanSet too_slow;
  FanSet too_fast;
};

std::optional<FanFaults> decode_fan_faults(const Mad& reply);

// NVIDIA publishes no layout for a supply, so this is what users have worked out. A director's
// chips may show supplies that they do not have as failed: trust only one that was once good.
struct Supply {
  bool ok = false;
  std::optional<unsigned> watts;
};

// A supply that reports nothing at all is absent.
using Supplies = std::array<std::optional<Supply>, 2>;

std::optional<Supplies> decode_supplies(const Mad& reply);

}  // namespace ibfabric::nvidia
