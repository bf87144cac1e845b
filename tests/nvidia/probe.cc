// Usage: nvidia_probe LID PORT [CAPTURE]
// Prints all that the decoders read from one port and its node on ibsim, as "name value" lines.

#include <fmt/format.h>
#include <infiniband/umad.h>

#include <cstring>
#include <stdexcept>
#include <vector>

#include "fabric/mad/capture.h"
#include "fabric/nvidia/chassis.h"
#include "fabric/nvidia/module.h"
#include "fabric/nvidia/node.h"
#include "fabric/nvidia/phy.h"
#include "fabric/nvidia/ports.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {
namespace {

class VendorTransport : public Transport {
 public:
  std::optional<std::string> open() override {
    fd_ = umad_open_port(nullptr, 0);
    agent_ = umad_register(fd_, kVendorClass, 1, 0, nullptr);
    buffer_.resize(umad_size() + Mad::kSize);
    return agent_ < 0 ? std::optional<std::string>("cannot open the port") : std::nullopt;
  }
  void close() override { umad_close_port(fd_); }
  Sent send(const Address& to, const Mad& mad, Duration timeout) override {
    std::ranges::fill(buffer_, 0);
    std::memcpy(umad_get_mad(buffer_.data()), mad.bytes.data(), Mad::kSize);
    umad_set_addr(buffer_.data(), to.lid, to.queue_pair, 0, static_cast<int>(0x80010000U));
    const int result = umad_send(fd_, agent_, buffer_.data(), Mad::kSize, to_millis(timeout), 0);
    return result == 0 ? Sent::kYes : Sent::kFailed;
  }
  Received receive(Mad& mad, Instant deadline) override {
    int length = Mad::kSize;
    if (umad_recv(fd_, buffer_.data(), &length, to_millis(deadline - now())) < 0) {
      return Received::kNothing;
    }
    std::memcpy(mad.bytes.data(), umad_get_mad(buffer_.data()), Mad::kSize);
    return umad_status(buffer_.data()) == 0 ? Received::kReply : Received::kTimeout;
  }
  Instant now() const override { return std::chrono::steady_clock::now(); }
  UnixMillis wall_time() const override { return system_time(); }

 private:
  int fd_ = -1;
  int agent_ = -1;
  std::vector<std::uint8_t> buffer_;
};

struct Asker {
  Transport& transport;
  Lid lid;
  std::uint32_t transaction = 0;

  Mad operator()(Query query, unsigned index = 0) {
    constexpr std::chrono::seconds kPatience{20};
    Mad mad = request(query, index).value();
    mad.set_transaction(++transaction);
    if (transport.send({.lid = lid, .queue_pair = 1}, mad, kPatience) != Sent::kYes ||
        transport.receive(mad, transport.now() + kPatience) != Received::kReply) {
      throw std::runtime_error("no reply");
    }
    return mad;
  }
};

template <class T>
void show(const std::string& name, const T& value) {
  fmt::print("{} {}\n", name, value);
}

template <class T>
void show(const std::string& name, const std::optional<T>& value) {
  if (value) show(name, *value);
}

void show(const std::string& name, const Measurement& measurement) {
  for (int i = 0; const double value : measurement.values)
    show(fmt::format("{}.{}", name, i++), value);
  if (!measurement.limits) return;
  show(name + ".low", measurement.limits->low);
  show(name + ".high", measurement.limits->high);
}

void show_chassis(Asker& ask) {
  if (const auto identity = decode_chassis_identity(ask(Query::kChassisIdentity))) {
    show("chassis.serial_number", identity->serial_number);
    show("chassis.part_number", identity->part_number);
    show("chassis.product", identity->product);
  }
  const auto sensors = decode_sensors(ask(Query::kSensors)).value();
  for (unsigned i = 0; i < sensors.size(); ++i) {
    if (!sensors[i]) continue;
    const Temperature temperature = decode_temperature(ask(Query::kTemperature, i)).value();
    show(fmt::format("celsius.{}", i), temperature.celsius);
    show(fmt::format("warning_celsius.{}", i), temperature.warning_celsius);
  }
  const FanSet fans = decode_fans(ask(Query::kFans)).value_or(0);
  const FanFaults faults = decode_fan_faults(ask(Query::kFanFaults)).value_or(FanFaults{});
  for (unsigned i = 0; i < fans.size(); ++i) {
    if (!fans[i]) continue;
    show(fmt::format("fan_rpm.{}", i), decode_fan_rpm(ask(Query::kFanSpeed, i)));
    show(fmt::format("fan_ok.{}", i), faults.too_slow[i] || faults.too_fast[i] ? 0 : 1);
  }
  const Supplies supplies = decode_supplies(ask(Query::kSupplies)).value_or(Supplies{});
  for (unsigned i = 0; i < supplies.size(); ++i) {
    if (!supplies[i]) continue;
    show(fmt::format("supply_ok.{}", i), supplies[i]->ok ? 1 : 0);
    show(fmt::format("supply_watts.{}", i), supplies[i]->watts);
  }
}

void show_port(Asker& ask, unsigned local) {
  const PortFeatures features = decode_port_features(ask(Query::kPortFeatures)).value();
  const Query query = features.microwatts ? Query::kModule : Query::kModuleInDbm;
  const auto lanes = decode_lanes(ask(Query::kLanes, local)).value();
  if (const auto module = decode_module(ask(query, local), query, lanes)) {
    show("cable.kind", name_of(module->kind));
    show("cable.vendor", module->vendor);
    show("cable.part_number", module->part_number);
    show("cable.serial_number", module->serial_number);
    show("cable.firmware", module->firmware);
    show("cable.meters", module->length_meters);
    show("module_celsius", module->celsius);
    show("module_volts", module->volts);
    show("receive_watts", module->receive_watts);
    show("transmit_watts", module->transmit_watts);
    show("bias_amperes", module->bias_amperes);
  }
  const BitCounters bits = decode_bit_counters(ask(Query::kBitCounters, local), features).value();
  show("received_bits", bits.received_bits);
  show("corrected_bits", bits.corrected_bits);
  show("effective_errors", bits.effective_errors);
  show("symbol_errors", bits.symbol_errors);
  const LinkMode mode = decode_link_mode(ask(Query::kLinkMode, local)).value();
  show("fec_mode", mode.fec_mode);
  if (mode.retransmits) {
    const auto codewords = decode_retransmissions(ask(Query::kRetransmissions, local)).value();
    show("sent_codewords", codewords.sent_codewords);
    show("resent_codewords", codewords.resent_codewords);
  }
  if (const auto down = decode_last_down(ask(Query::kLastDown, local))) {
    show("down.code", unsigned{down->code});
    show("down.side", name_of(down->side));
  }
}

void probe(Asker ask, unsigned port) {
  const auto info = decode_general_info(ask(Query::kGeneralInfo));
  if (!info) throw std::runtime_error("refused");
  show("firmware", info->firmware);
  show("psid", info->psid);
  show("uptime", info->uptime.value().count());
  show_chassis(ask);
  unsigned local = kAdapterLocalPort;
  if (const auto last = last_local_port(info->device_id)) {
    while (decode_ib_port(ask(Query::kIbPort, local)) != port) {
      if (++local > *last) throw std::runtime_error("no such port");
    }
  }
  show("local_port", local);
  show("panel", panel_label(info->device_id, 65, port));
  show_port(ask, local);
}

}  // namespace
}  // namespace ibfabric::nvidia

int main(int argc, char** argv) {
  namespace nvidia = ibfabric::nvidia;
  // Without the simulator, the requests would reach real hardware.
  if (argc < 3 || secure_getenv("IBSIM_SOCKNAME") == nullptr) return 2;
  nvidia::VendorTransport wire;
  ibfabric::CapturingTransport transport(
      wire, argc > 3 ? argv[3] : "/dev/null",
      [](const std::string& why) { throw std::runtime_error(why); });
  try {
    if (const auto problem = transport.open()) throw std::runtime_error(*problem);
    nvidia::probe({transport, static_cast<ibfabric::Lid>(std::stoi(argv[1]))}, std::stoi(argv[2]));
  } catch (const std::runtime_error& error) {
    fmt::print("error {}\n", error.what());
  }
  transport.close();
}
