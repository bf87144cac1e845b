#pragma once

#include <cstdint>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "simulation/nvidia/device.h"

namespace nvidia_device {

// The devices of a simulated fabric, as a growing file describes them. Every process replays the
// same lines, so all see the same values. simulation/nvidia_devices.py writes them:
//   UNIX_TIME GUID NAME INDEX VALUE
// The first line holds only the time at which the devices start.
class Steering {
 public:
  explicit Steering(const std::string& path);

  double now() const;
  // Up to date with the file. Throws for a line that it does not understand.
  Device& device(std::uint64_t guid, bool is_switch, int port_count);

  // What a port's 64-bit error counters hold beyond ibsim's narrow ones, in their order on the
  // wire. Lines named "wide_errors" set it, and give a LID in place of the GUID.
  using WideErrors = std::array<std::uint64_t, 14>;
  WideErrors& wide_errors(std::uint64_t lid, int port);

 private:
  struct Change {
    double time = 0;
    std::string name;
    int index = 0;  // A port, sensor, fan or supply.
    std::string value;
  };

  void read_new_lines();
  void forget_untouched();
  static void apply(const Change& change, Device& device);
  static void apply(const Change& change, Port& port);

  std::ifstream file_;
  std::string unfinished_line_;
  double start_ = 0;
  std::map<std::uint64_t, std::vector<Change>> waiting_;
  std::map<std::uint64_t, Device> devices_;
  std::set<std::uint64_t> steered_;
  std::map<std::pair<std::uint64_t, int>, WideErrors> wide_errors_;
  WideErrors no_wide_errors_{};  // Of all other ports. Callers only ever clear it.
};

}  // namespace nvidia_device
