#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabric/mad/mad.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {

// Which of its module's eight lanes one lane of a port uses. A twin-port module serves two ports.
struct Lane {
  std::uint8_t transmit = 0;
  std::uint8_t receive = 0;
};

std::optional<std::vector<Lane>> decode_lanes(const Mad& reply);

enum class CableKind : std::uint8_t {
  kUnknown,
  kPassiveCopper,
  kActiveCopper,
  kActiveOptical,
  kTransceiver,
};

std::string_view name_of(CableKind kind);

// The module's own alarm limits.
struct Limits {
  double low = 0;
  double high = 0;

  bool contain(double value) const { return value >= low && value <= high; }
};

struct Measurement {
  std::vector<double> values;  // Empty where the module does not measure it.
  std::optional<Limits> limits;
};

struct Module {
  CableKind kind = CableKind::kUnknown;
  std::string vendor;
  std::string part_number;
  std::string serial_number;
  std::string firmware;  // Empty if it has none.
  std::optional<double> length_meters;

  // One value each.
  Measurement celsius;
  Measurement volts;
  // One value for each lane of the port. A dark lane has 0 watts.
  Measurement receive_watts;
  Measurement transmit_watts;
  Measurement bias_amperes;
};

// Nothing for an empty cage. `asked` is Query::kModule only if PortFeatures::microwatts is set,
// else Query::kModuleInDbm: the reply does not tell its unit.
std::optional<Module> decode_module(const Mad& reply, Query asked, const std::vector<Lane>& lanes);

}  // namespace ibfabric::nvidia
