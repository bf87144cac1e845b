#pragma once

#include <cstdint>
#include <optional>

#include "fabric/clock.h"

namespace ibfabric {

struct ProcessUsage {
  double cpu_seconds = 0;
  std::uint64_t resident_bytes = 0;
  std::uint64_t virtual_bytes = 0;
  std::uint64_t threads = 0;
  std::uint64_t open_files = 0;
  std::uint64_t max_open_files = 0;
  UnixMillis start_time = 0;
};

// Nothing where /proc cannot be read.
std::optional<ProcessUsage> read_process_usage();

}  // namespace ibfabric
