#pragma once

#include "collectors/counting/counter_table.h"
#include "collectors/sysfs/device_reading.h"

namespace ibfabric {

// Sysfs prints every number alike, whatever the register behind it does.
enum class FileBehaviour : std::uint8_t {
  kRises,    // 64 bits wide, or widened by the driver.
  kSticks,   // A narrow register of PortCounters, which fabric managers clear.
  kWraps32,  // Starts again from zero at 2^32.
  kGauge,
};

FileBehaviour behaviour_of(const FileReading& file);

// Null for a file that is not one of the standard port counters.
const CounterRow* standard_counter(const FileReading& file);

bool is_saturated(const FileReading& file);

}  // namespace ibfabric
