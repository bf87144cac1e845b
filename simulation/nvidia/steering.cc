#include "simulation/nvidia/steering.h"

#include <chrono>
#include <sstream>
#include <stdexcept>

namespace nvidia_device {
namespace {

constexpr std::size_t kMostUntouchedDevices = 128;

template <class T>
T pick(const std::string& name, const std::map<std::string, T>& choices) {
  if (!choices.contains(name)) throw std::invalid_argument("cannot steer by " + name);
  return choices.at(name);
}

}  // namespace

Steering::Steering(const std::string& path) : file_(path) {
  if (!(file_ >> start_ >> std::ws)) throw std::invalid_argument("cannot read " + path);
}

double Steering::now() const {
  const auto since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration<double>(since_1970).count() - start_;
}

Device& Steering::device(std::uint64_t guid, bool is_switch, int port_count) {
  read_new_lines();
  if (!devices_.contains(guid)) {
    if (devices_.size() > steered_.size() + kMostUntouchedDevices) forget_untouched();
    devices_[guid] = (is_switch ? quantum2 : connectx7)(guid, port_count);
  }
  Device& device = devices_[guid];
  for (const Change& change : waiting_[guid]) {
    apply(change, device);
    steered_.insert(guid);
  }
  waiting_.erase(guid);
  return device;
}

Steering::WideErrors& Steering::wide_errors(std::uint64_t lid, int port) {
  read_new_lines();
  const auto found = wide_errors_.find({lid, port});
  return found != wide_errors_.end() ? found->second : no_wide_errors_;
}

// They can be made again, and would count as the memory of the program that is measured.
void Steering::forget_untouched() {
  std::erase_if(devices_, [&](const auto& entry) {
    return !steered_.contains(entry.first) && entry.second.harmful_requests == 0;
  });
}

void Steering::read_new_lines() {
  file_.clear();
  for (std::string piece; std::getline(file_, piece);) {
    unfinished_line_ += piece;
    if (file_.eof()) break;
    std::istringstream line(unfinished_line_);
    Change change;
    std::uint64_t guid = 0;
    if (!(line >> change.time >> guid >> change.name >> change.index)) {
      throw std::invalid_argument("cannot steer by " + unfinished_line_);
    }
    if (std::size_t counter = 0; change.name == "wide_errors" && line >> counter) {
      line >> wide_errors_[{guid, change.index}].at(counter);
    } else {
      std::getline(line >> std::ws, change.value);
      change.time -= start_;
      waiting_[guid].push_back(change);
    }
    unfinished_line_.clear();
  }
}

void Steering::apply(const Change& change, Device& device) {
  const auto& [time, name, index, value] = change;
  if (name == "manner") {
    device.manner = pick<Manner>(value, {{"answers", Manner::kAnswers},
                                         {"busy", Manner::kBusy},
                                         {"refuses", Manner::kRefuses},
                                         {"ignores", Manner::kIgnores}});
  } else if (name == "firmware") {
    char dot = 0;
    std::istringstream(value) >> device.firmware[0] >> dot >> device.firmware[1] >> dot >>
        device.firmware[2];
  } else if (name == "microwatts") {
    device.has_microwatts = std::stoi(value) != 0;
  } else if (name == "reboot") {
    device.booted_at = time;
    for (auto& entry : device.ports) entry.second.clear_counters(time);
  } else if (name == "managed") {
    device.fans.clear();
    for (auto& entry : device.supplies) entry.second.watts = 0;
  } else if (name == "sensor_celsius") {
    device.sensors.at(index).celsius.set(time, std::stod(value));
  } else if (name == "fan_rpm") {
    device.fans.at(index).rpm = std::stoi(value);
  } else if (name == "supply_ok") {
    device.supplies.at(index).ok = std::stoi(value) != 0;
  } else {
    apply(change, device.ports.at(index));
  }
}

void Steering::apply(const Change& change, Port& port) {
  const auto& [time, name, index, value] = change;
  Module& module = port.module;
  if (name == "cable") {
    module.cable = pick<Cable>(value, {{"none", Cable::kNone},
                                       {"copper", Cable::kCopper},
                                       {"active_optical", Cable::kActiveOptical},
                                       {"transceiver", Cable::kTransceiver}});
  } else if (name == "serial_number" || name == "part_number") {
    (name == "serial_number" ? module.serial_number : module.part_number) = value;
  } else if (name == "meters") {
    module.meters = std::stod(value);
  } else if (name == "fec_mode") {
    port.fec_mode = std::stoi(value);
  } else if (name == "down") {
    std::istringstream(value) >> port.down_blame >> port.down_reason;
  } else if (name == "clear") {
    port.clear_counters(time);
  } else {
    std::map<std::string, Ramp*> ramps = {
        {"celsius", &module.celsius},
        {"received_bits", &port.received_bits},
        {"corrected_bits", &port.corrected_bits},
        {"effective_errors", &port.effective_errors},
        {"symbol_errors", &port.symbol_errors},
        {"sent_codewords", &port.sent_codewords},
        {"resent_codewords", &port.resent_codewords},
    };
    for (int lane = 0; lane < 4; ++lane) {
      ramps["receive_dbm_" + std::to_string(lane)] = &module.receive_dbm.at(lane);
      ramps["transmit_dbm_" + std::to_string(lane)] = &module.transmit_dbm.at(lane);
    }
    const std::size_t suffix = name.find("_per_second");
    Ramp& ramp = *pick(name.substr(0, suffix), ramps);
    if (suffix == std::string::npos) {
      ramp.set(time, std::stold(value));
    } else {
      ramp.set_rate(time, std::stold(value));
    }
  }
}

}  // namespace nvidia_device
