#pragma once

#include <cstdint>
#include <fstream>
#include <map>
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

 private:
  struct Change {
    double time = 0;
    std::string name;
    int index = 0;  // A port, sensor, fan or supply.
    std::string value;
  };

  void read_new_lines();
  static void apply(const Change& change, Device& device);
  static void apply(const Change& change, Port& port);

  std::ifstream file_;
  std::string unfinished_line_;
  double start_ = 0;
  std::map<std::uint64_t, std::vector<Change>> waiting_;
  std::map<std::uint64_t, Device> devices_;
};

}  // namespace nvidia_device
