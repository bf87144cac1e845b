#include <cmath>

#include "simulation/nvidia/bytes.h"
#include "simulation/nvidia/device.h"

namespace nvidia_device {
namespace {

enum Status : std::uint16_t {
  kGood = 0,
  kTryLater = 0x01,
  kNoSuchClass = 0x04,
  kNoSuchAttribute = 0x0C,
  kNoSuchRegister = 0x14,
  kBadParameter = 0x1C,
};

void put_hardware_and_firmware(const Device& device, Bytes out, double now) {
  out.put(0x02, 2, device.device_id());
  out.put(0x1C, 4, std::llround(std::floor(now - device.booted_at)));
  out.put_text(0x30, 16, device.psid);
  for (int i = 0; i < 3; ++i) out.put(0x44 + 4 * i, 4, device.firmware.at(i));
}

void put_general_info(const Device& device, Bytes out, double now) {
  put_hardware_and_firmware(device, out, now);
  const std::uint32_t real_mask = device.is_switch ? 0x0D1D01F6 : 0x001D00E0;
  out.put(0x80, 4, device.has_registers ? real_mask : real_mask & ~0x00100000U);
  out.put(0x84, 4, device.is_switch ? 0x286 : 0x36);
}

void put_port_features(const Device& device, Bytes out) {
  for (const int feature : {0, 43, 51, 54, device.has_microwatts ? 66 : 0}) {
    out.all[0x37 - feature / 8] |= 1 << feature % 8;
  }
}

Status put_fans_or_supplies(const Device& device, int id, Bytes out) {
  if (!device.is_switch) return kNoSuchRegister;
  if (id == 0x9003) {  // MFSM
    const auto fan = device.fans.find(out.all[0]);
    if (fan == device.fans.end()) return kBadParameter;
    out.put(0x6, 2, fan->second.rpm);
  } else if (id == 0x900D) {  // MSPS
    for (const auto& [number, supply] : device.supplies) {
      const Bytes slot = out.from(80 * number);
      slot.put(0x0, 4, supply.ok ? 0x50000010 : 0x40000000);
      slot.put(0x4, 4, 2);
      if (supply.ok && supply.watts != 0) slot.put(0x8, 4, 0x80000000U + supply.watts);
    }
  } else {
    for (const auto& [number, fan] : device.fans) {
      const auto mark = [&, bit = 1U << number](int at) { out.put(at, 2, out.get(at, 2) | bit); };
      if (id == 0x9001) mark(0x4);                               // MFCR
      if (id == 0x9007 && fan.rpm < fan.limits.low) mark(0x0);   // FORE
      if (id == 0x9007 && fan.rpm > fan.limits.high) mark(0x4);  // FORE
    }
  }
  return kGood;
}

Status put_temperature(const Device& device, Bytes out, double now) {
  const auto found = device.sensors.find(static_cast<int>(out.get(0x2, 2) & 0xFFF));
  if (found == device.sensors.end()) return kBadParameter;
  const Sensor& sensor = found->second;
  out.put(0x06, 2, std::llround(sensor.celsius.at(now) * 8));
  out.put(0x0E, 2, std::llround(sensor.warning_celsius * 8));
  out.put(0x12, 2, std::llround((sensor.warning_celsius - 10) * 8));
  out.put_text(0x18, 8, sensor.name);
  return kGood;
}

// A request for one port, whose module it may share with others.
class PortRegisters {
 public:
  PortRegisters(Device& device, int number, Bytes out, double now)
      : device_(device), number_(number), port_(device.ports.at(number)), out_(out), now_(now) {}

  Status put(int id) {
    switch (id) {
      case 0x5002:  // PMLP
        out_.put(0x3, 1, width());
        for (int lane = 0; lane < width(); ++lane) {
          out_.put(0x5 + 4 * lane, 1, first_lane(number_) + lane);
          out_.put(0x7 + 4 * lane, 1, cage(number_));
        }
        return kGood;
      case 0x5004:  // PTYS, which only mstlink reads.
        out_.put(0x28, 2, width());
        out_.put(0x2A, 2, kNdr);
        return kGood;
      case 0x5008:
        return put_counters();
      case 0x500A:  // PLIB
        out_.put(0x2, 2, number_);
        return device_.is_switch ? kGood : kNoSuchRegister;
      default:
        return put_diagnostics();
    }
  }

 private:
  static constexpr int kNdr = 0x80;

  int width() const { return device_.ports.size() > 64 ? 2 : 4; }
  int cage(int port) const { return device_.is_switch ? (port - 1) * width() / 8 : port - 1; }
  int first_lane(int port) const { return device_.is_switch ? (port - 1) * width() % 8 : 0; }

  Status put_counters() {
    const int group = out_.all[3] & 0x3F;
    if (group == 0x16) {
      out_.put(0x08, 8, std::llround((now_ - port_.cleared_at) * 1000));
      out_.put(0x10, 8, port_.received_bits.count(now_));
      out_.put(0x18, 8, port_.symbol_errors.count(now_));
      out_.put(0x20, 8, port_.corrected_bits.count(now_));
      out_.put(0x84, 8, port_.effective_errors.count(now_));
    } else if (group == 0x22) {
      out_.put(0x20, 8, port_.sent_codewords.count(now_));
      out_.put(0x28, 8, port_.resent_codewords.count(now_));
    }
    if ((out_.all[4] & 0x80) != 0) {
      ++device_.harmful_requests;
      port_.clear_counters(now_);
    }
    return kGood;
  }

  Status put_diagnostics() {
    const int page = out_.all[7];
    if (page == 0) {
      out_.put(0x09, 1, 0x10);  // InfiniBand.
      out_.put(0x0C, 1, port_.up ? 3 : 2);
      out_.put(0x0E, 1, port_.up ? 7 : 8);
      if (port_.up) {
        out_.put(0x1C, 2, width());
        out_.put(0x1E, 2, kNdr);
        out_.put(0x24, 2, port_.fec_mode);
      }
    } else if (page == 3) {
      put_module();
    } else if (page == 6 && port_.down_reason != 0) {
      const bool is_remote = port_.down_blame == 2;
      out_.put(0x0B, 1, port_.down_blame);
      out_.put(is_remote ? 0x13 : 0x0F, 1, port_.down_reason);
      out_.put(0x17, 1, port_.down_reason + (is_remote ? 100 : 0));
    } else if (page == 9) {
      ++device_.harmful_requests;
    }
    return kGood;
  }

  void put_module() {
    const Module& module = port_.module;
    constexpr std::array kCableTypes = {4, 3, 1, 2};
    out_.put(0x0C, 1, kCableTypes.at(static_cast<int>(module.cable)) << 4);
    if (module.cable == Cable::kNone) return;
    out_.put(0x0E, 1, 8);  // OSFP, whose length is in tenths of a metre or, with 0x40, in metres.
    const long tenths = module.cable == Cable::kTransceiver ? 0 : std::lround(module.meters * 10);
    out_.put(0x0D, 1,
             tenths < 64    ? tenths
             : tenths < 640 ? 0x40 + tenths / 10
                            : 0x80 + tenths / 100);
    out_.put_text(0x1C, 16, module.vendor, ' ');
    out_.put_text(0x2C, 16, module.part_number, ' ');
    out_.put_text(0x3E, 2, "A3");
    out_.put_text(0x44, 16, module.serial_number, ' ');
    if (module.cable == Cable::kCopper) {
      out_.put(0x08, 1, 0x0A);
    } else {
      out_.put(0x40, 4, 47 << 24 | 171 << 16 | 2001);
      put_optics(module);
    }
  }

  void put_optics(const Module& module) {
    const bool in_microwatts = device_.has_microwatts && (out_.all[4] & 0x60) == 0x20;
    const auto light = [&](long double dbm) {
      return in_microwatts ? std::min(65535LL, std::llround(1000 * std::pow(10, dbm / 10)))
                           : std::llround(std::max(-40.0L, dbm));
    };
    const auto degrees = [](long double celsius) { return std::llround(celsius * 256); };
    const auto voltage = [](double volts) { return std::llround(volts * 10000); };
    const auto bias = [](double milliamperes) { return std::llround(milliamperes * 500); };
    const auto put_limits = [&](int at, Range range, auto encode) {
      out_.put(at, 2, encode(range.high));
      out_.put(at + 2, 2, encode(range.low));
    };
    out_.put(0x54, 2, degrees(module.celsius.at(now_)));
    out_.put(0x56, 2, voltage(module.volts));
    for (const auto& [number, port] : device_.ports) {
      for (int lane = 0; cage(number) == cage(number_) && lane < width(); ++lane) {
        const int step = 2 * (first_lane(number) + lane);
        out_.put(0x58 + step, 2, light(port.module.receive_dbm.at(lane).at(now_)));
        out_.put(0x68 + step, 2, light(port.module.transmit_dbm.at(lane).at(now_)));
        out_.put(0x78 + step, 2, bias(port.module.bias_milliamperes.at(lane)));
      }
    }
    put_limits(0x88, module.celsius_limits, degrees);
    put_limits(0x8C, module.volts_limits, voltage);
    put_limits(0x90, module.receive_dbm_limits, light);
    put_limits(0x94, module.transmit_dbm_limits, light);
    put_limits(0x98, module.bias_milliamperes_limits, bias);
    out_.put(0x9E, 2, 850);   // Nanometres.
    out_.put(0xA6, 1, 0x1F);  // All five are measured.
  }

  Device& device_;
  int number_;
  Port& port_;
  Bytes out_;
  double now_;
};

Status put_port_register(Device& device, int id, Bytes out, double now, int arrival_port) {
  const int local = out.all[1] + (out.all[2] >> 4 & 3) * 256;
  for (const auto& entry : device.ports) {
    const int number = entry.first;
    if (device.is_switch ? device.local_port(number) == local
                         : number == arrival_port && local == 1) {
      return PortRegisters(device, number, out, now).put(id);
    }
  }
  return kBadParameter;
}

Status put_register(Device& device, int id, Bytes out, double now, int arrival_port) {
  switch (id) {
    case 0x5002:
    case 0x5004:
    case 0x5008:
    case 0x500A:
    case 0x5031:
      return put_port_register(device, id, out, now, arrival_port);
    case 0x5006:  // PAOS and PMAOS, which only mstlink reads: enabled and working.
    case 0x5012:
      out.put(0x2, 2, 0x0101);
      return kGood;
    case 0x5027:  // SLTP, which only mstlink reads: a 7 nm chip.
      out.put(0x0, 1, 5);
      return kGood;
    case 0x5040:  // PPAOS, which only mstlink reads: not in test mode.
      return kGood;
    case 0x507F:  // PCAM
      put_port_features(device, out);
      return kGood;
    case 0x9001:
    case 0x9003:
    case 0x9007:
    case 0x900D:
      return put_fans_or_supplies(device, id, out);
    case 0x9009:  // MTCAP
      out.put(0x3, 1, device.sensors.size());
      for (const auto& sensor : device.sensors) {
        out.put(0x8, 8, out.get(0x8, 8) | std::uint64_t{1} << sensor.first);
      }
      return kGood;
    case 0x900A:  // MTMP
      return put_temperature(device, out, now);
    case 0x9020:  // MGIR
      put_hardware_and_firmware(device, out, now);
      return kGood;
    case 0x9021:  // MSGI
      out.put_text(0x00, 24, device.serial_number);
      out.put_text(0x20, 20, device.part_number);
      out.put_text(0x38, 4, "A5");
      out.put_text(0x40, 64, device.product);
      return kGood;
    default:
      return kNoSuchRegister;
  }
}

// NVIDIA's tools identify the chip through its memory before they read any register.
void put_chip_memory(const Device& device, Bytes mad) {
  const std::map<std::uint64_t, std::uint32_t> words = {
      {0xF0014, device.is_switch ? 0x257 : 0x218},
      {device.is_switch ? 0x100000 : 0, 0x01001000},
      {0x1000, 0x20000000}};
  const auto word = words.find(mad.get(20, 1) << 16 | mad.get(22, 2));
  mad.put(32, 4, word == words.end() ? 0 : word->second);
}

Status fill_reply(Device& device, Bytes mad, double now, int arrival_port) {
  const bool is_get = mad.all[3] == 0x01;
  const std::uint64_t attribute = mad.get(16, 2);
  if (attribute == 0x50) {
    put_chip_memory(device, mad);
    return kGood;
  }
  if (is_get && attribute == 0x17) {
    put_general_info(device, mad.from(32), now);
    return kGood;
  }
  if (!is_get || attribute != 0x51 || !device.has_registers) return kNoSuchAttribute;

  constexpr int kBlock = 220;
  const std::uint64_t block = mad.get(32, 2);
  if (block > 1) return kBadParameter;
  std::array<std::uint8_t, 2 * kBlock> whole{};
  std::copy_n(&mad.all[36], 8, whole.begin());  // No index lies beyond the first two words.
  const Status status =
      put_register(device, static_cast<int>(mad.get(20, 4)), {whole}, now, arrival_port);
  if (status == kGood) std::copy_n(&whole.at(block * kBlock), kBlock, &mad.all[36]);
  return status;
}

}  // namespace

std::optional<Datagram> answer(Device& device, const Datagram& request, double now,
                               int arrival_port) {
  Datagram reply = request;
  const Bytes mad{reply};
  const std::uint64_t attribute = mad.get(16, 2);
  if (request[3] != 0x01 || (attribute != 0x17 && attribute != 0x51)) ++device.harmful_requests;
  if (device.manner == Manner::kIgnores) return {};
  mad.put(4, 2,
          device.manner == Manner::kRefuses ? kNoSuchClass
          : device.manner == Manner::kBusy  ? kTryLater
                                            : fill_reply(device, mad, now, arrival_port));
  reply[3] = 0x81;
  return reply;
}

}  // namespace nvidia_device
