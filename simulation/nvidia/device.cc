#include "simulation/nvidia/device.h"

#include <algorithm>
#include <cmath>

namespace nvidia_device {
namespace {

// A name that differs between the nodes of a simulated fabric.
std::string serial_of(std::uint64_t guid) { return std::to_string(guid % 9'999'999'967); }

}  // namespace

std::uint64_t Ramp::count(double now) const {
  const auto wrapped = [](long double value) {
    return static_cast<std::uint64_t>(std::fmod(std::max(0.0L, value), 0x1p64L));
  };
  return wrapped(value_) + wrapped(rate_ * (now - since_));
}

void Ramp::set(double now, long double value) {
  value_ = value;
  since_ = now;
}

void Ramp::set_rate(double now, long double per_second) {
  set(now, at(now));
  rate_ = per_second;
}

void Port::clear_counters(double now) {
  cleared_at = now;
  for (Ramp* counter : {&received_bits, &corrected_bits, &effective_errors, &symbol_errors,
                        &sent_codewords, &resent_codewords}) {
    counter->set(now, 0);
  }
}

Device quantum2(std::uint64_t guid, int port_count) {
  Device device{.is_switch = true,
                .firmware = {31, 2012, 1024},
                .psid = "MT_0000000577",
                .serial_number = "SW" + serial_of(guid),
                .part_number = "MQM9790-NS2F",
                .product = "Simulated Quantum-2",
                .sensors = {{0, {"asic", 52.375}}, {2, {"ambient", 31.5, 60}}},
                .supplies = {{0, {.watts = 310}}, {1, {.watts = 295}}}};
  for (int fan = 1; fan <= 14; ++fan) device.fans[fan].rpm = (fan % 2 == 0 ? 5400 : 6300) + fan;
  // Port 65 or 129 leads to the aggregation node and has no cage.
  for (int port = 1; port <= std::min(port_count, port_count > 65 ? 128 : 64); ++port) {
    const int cage = (port - 1) / (port_count > 65 ? 4 : 2) + 1;
    device.ports[port].module.serial_number = "S" + serial_of(guid) + "C" + std::to_string(cage);
  }
  return device;
}

Device connectx7(std::uint64_t guid, int port_count) {
  Device device{.firmware = {28, 39, 1002},
                .psid = "MT_0000000838",
                .serial_number = "CA" + serial_of(guid),
                .part_number = "MCX75310AAS-NEAT",
                .product = "Simulated ConnectX-7",
                .sensors = {{0, {"asic", 48}}}};
  for (int port = 1; port <= port_count; ++port) {
    device.ports[port].module.serial_number = "A" + serial_of(guid) + "P" + std::to_string(port);
  }
  return device;
}

}  // namespace nvidia_device
