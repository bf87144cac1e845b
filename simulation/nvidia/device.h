#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// A Quantum-2 or a ConnectX-7, as class 0x0A shows it. It shares no code with the exporter, so
// that a wrong offset cannot agree with itself. Times are seconds from any start.
namespace nvidia_device {

// A value that changes at a steady rate.
class Ramp {
 public:
  Ramp(long double value = 0, long double per_second = 0) : value_(value), rate_(per_second) {}

  long double at(double now) const { return value_ + rate_ * (now - since_); }
  // As a 64-bit counter, which wraps.
  std::uint64_t count(double now) const;
  void set(double now, long double value);
  void set_rate(double now, long double per_second);

 private:
  long double value_;
  long double rate_;
  double since_ = 0;
};

enum class Cable { kNone, kCopper, kActiveOptical, kTransceiver };

struct Range {
  double low = 0;
  double high = 0;
};

// The two ports of a switch's cage have one each, so a test must give both the same identity.
struct Module {
  Cable cable = Cable::kTransceiver;
  std::string vendor = "NVIDIA";
  std::string part_number = "MMA4Z00-NS";
  std::string serial_number;
  double meters = 3;  // A transceiver shows none.
  Ramp celsius = 55.5;
  double volts = 3.3;
  // For the port's own four lanes.
  std::array<Ramp, 4> receive_dbm = {0.5, 0.25, 0.75, 1.0};
  std::array<Ramp, 4> transmit_dbm = {1.5, 1.25, 1.75, 2.0};
  std::array<double, 4> bias_milliamperes = {7.0, 7.1, 7.2, 7.3};

  Range celsius_limits = {-10, 80};
  Range volts_limits = {2.97, 3.63};
  Range receive_dbm_limits = {-6, 4};
  Range transmit_dbm_limits = {-4, 5};
  Range bias_milliamperes_limits = {3, 13};
};

struct Port {
  Module module;
  bool up = true;
  int fec_mode = 14;  // Low latency with retransmission. 7 has none.

  double cleared_at = -3600;
  Ramp received_bits{1.53e15, 425e9};
  Ramp corrected_bits{3.06e6, 850};
  Ramp effective_errors;
  Ramp symbol_errors;
  Ramp sent_codewords{5.6e11, 156e6};
  Ramp resent_codewords;

  int down_blame = 0;   // 1 is this end, 2 the other.
  int down_reason = 0;  // NVIDIA's code, such as 23 for a pulled cable. 0 is never down.

  void clear_counters(double now);
};

struct Sensor {
  std::string name;
  Ramp celsius;
  double warning_celsius = 105;
};

struct Fan {
  int rpm = 0;
  Range limits = {4000, 23000};
};

struct Supply {
  bool ok = true;
  int watts = 0;  // 0 is no reading.
};

enum class Manner { kAnswers, kBusy, kRefuses, kIgnores };

struct Device {
  bool is_switch = false;
  Manner manner = Manner::kAnswers;
  bool has_registers = true;
  bool has_microwatts = true;
  std::array<int, 3> firmware{};
  std::string psid;
  double booted_at = -86400;

  std::string serial_number;
  std::string part_number;
  std::string product;
  std::map<int, Sensor> sensors;
  std::map<int, Fan> fans;
  std::map<int, Supply> supplies;  // 0 and 1.

  std::map<int, Port> ports;  // By InfiniBand number.

  // Requests that could change a real device: all but Gets, `clr`, and other attributes.
  int harmful_requests = 0;

  std::uint16_t device_id() const { return is_switch ? 0xD2F2 : 0x1021; }
  // The chip's own number for a switch port. On purpose, it is far from InfiniBand's.
  int local_port(int port) const { return ports.size() > 64 ? 129 - port : 129 - 2 * port; }
};

// Healthy, with a transceiver in every port. Serial numbers follow from the GUID.
Device quantum2(std::uint64_t guid, int port_count);
Device connectx7(std::uint64_t guid, int port_count);

using Datagram = std::array<std::uint8_t, 256>;

// Nothing if the device stays silent. An adapter answers for the port that the request came in at.
std::optional<Datagram> answer(Device& device, const Datagram& request, double now,
                               int arrival_port = 1);

}  // namespace nvidia_device
