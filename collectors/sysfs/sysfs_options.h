#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fabric/clock.h"

namespace ibfabric {

struct SysfsOptions {
  std::filesystem::path root = "/sys";
  // Shell patterns for device names. No `include` means every device, and `exclude` wins.
  std::vector<std::string> include;
  std::vector<std::string> exclude;
  // How long the totals of a device or file that is gone are kept.
  Duration retention = std::chrono::hours(7 * 24);
};

}  // namespace ibfabric
