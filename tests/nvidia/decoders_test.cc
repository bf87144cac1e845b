#include <gmock/gmock.h>

#include "fabric/nvidia/chassis.h"
#include "fabric/nvidia/module.h"
#include "fabric/nvidia/node.h"
#include "fabric/nvidia/phy.h"
#include "fabric/nvidia/ports.h"
#include "simulation/nvidia/device.h"

namespace ibfabric::nvidia {
namespace {

using nvidia_device::Cable;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::IsEmpty;

// tests/e2e/test_nvidia_tools_agree.py checks the usual readings against NVIDIA's tools.
class NvidiaDecoders : public testing::Test {
 protected:
  Mad ask(Query query, unsigned index = 0) {
    return {.bytes = answer(device, request(query, index).value().bytes, now).value()};
  }
  Mad ask_port(Query query) { return ask(query, device.local_port(24)); }
  std::optional<Module> module(Query query = Query::kModule) {
    return decode_module(ask_port(query), query, lanes());
  }
  // With some bytes of the page replaced.
  std::optional<Module> module_with(int first, int count, std::uint8_t value) {
    Mad reply = ask_port(Query::kModule);
    std::fill_n(&reply.bytes[36 + first], count, value);
    return decode_module(reply, Query::kModule, lanes());
  }
  std::vector<Lane> lanes() { return decode_lanes(ask_port(Query::kLanes)).value(); }

  nvidia_device::Device device = nvidia_device::quantum2(7, 65);
  nvidia_device::Port& port = device.ports[24];
  double now = 0;
};

TEST_F(NvidiaDecoders, TellFirmwareUptimeAndWhetherRegistersMayBeRead) {
  now = 100;
  const GeneralInfo info = decode_general_info(ask(Query::kGeneralInfo)).value();
  EXPECT_EQ(info.device_id, 0xD2F2);
  EXPECT_EQ(info.firmware, "31.2012.1024");
  EXPECT_EQ(info.psid, "MT_0000000577");
  EXPECT_EQ(info.uptime, std::chrono::seconds(86500));
  EXPECT_TRUE(info.has_registers);

  device.has_registers = false;
  device.firmware = {};
  Mad old = ask(Query::kGeneralInfo);
  write_field(old.bytes, at_byte(32 + 0x21, 24), 0x020964);
  EXPECT_EQ(decode_general_info(old)->firmware, "2.09.0100");
  EXPECT_FALSE(decode_general_info(old)->has_registers);
}

TEST_F(NvidiaDecoders, ReadNothingFromARefusalOrAnotherQuerysReply) {
  EXPECT_FALSE(decode_last_down(ask_port(Query::kModule)));
  EXPECT_FALSE(decode_retransmissions(ask_port(Query::kBitCounters)));
  EXPECT_FALSE(decode_fans(ask(Query::kFanFaults)));
  EXPECT_FALSE(decode_fans(*request(Query::kFans)));
  EXPECT_FALSE(decode_ib_port(ask(Query::kIbPort, 2)));
  device = nvidia_device::connectx7(7, 1);
  EXPECT_FALSE(decode_fans(ask(Query::kFans)));
  device.manner = nvidia_device::Manner::kBusy;
  EXPECT_FALSE(decode_sensors(ask(Query::kSensors)));
  device.manner = nvidia_device::Manner::kRefuses;
  EXPECT_FALSE(decode_general_info(ask(Query::kGeneralInfo)));
}

TEST_F(NvidiaDecoders, TellFailedFansAndSuppliesFromAbsentOnes) {
  device.fans[12].rpm = 0;
  device.fans[2].rpm = 30000;
  device.supplies = {{1, {.ok = false}}};
  const FanFaults faults = decode_fan_faults(ask(Query::kFanFaults)).value();
  const Supplies supplies = decode_supplies(ask(Query::kSupplies)).value();

  EXPECT_EQ(faults.too_slow, 1 << 12);
  EXPECT_EQ(faults.too_fast, 1 << 2);
  EXPECT_EQ(decode_fan_rpm(ask(Query::kFanSpeed, 12)), 0U);
  EXPECT_FALSE(supplies[0]);
  EXPECT_FALSE(supplies[1].value().ok);
  EXPECT_FALSE(supplies[1]->watts);
}

TEST_F(NvidiaDecoders, ReadTemperaturesBelowZero) {
  device.sensors[2].celsius = -2.5;
  port.module.celsius = -3.25;
  EXPECT_EQ(decode_temperature(ask(Query::kTemperature, 2)).value().celsius, -2.5);
  EXPECT_THAT(module()->celsius.values, ElementsAre(-3.25));
}

TEST_F(NvidiaDecoders, ReadLightOnlyOnThePortsOwnLanesInEitherUnit) {
  device.ports[23].module.receive_dbm = {-20, -20, -20, -20};
  port.module.receive_dbm = {0, {0, -1}, -60, 0};
  now = 10;
  for (const Query query : {Query::kModule, Query::kModuleInDbm}) {
    const Measurement light = module(query)->receive_watts;
    ASSERT_THAT(light.values, ElementsAre(DoubleEq(1e-3), DoubleEq(1e-4), 0, DoubleEq(1e-3)));
    EXPECT_TRUE(light.limits.value().contain(light.values[0]));
    EXPECT_FALSE(light.limits->contain(light.values[1]));
  }
}

TEST_F(NvidiaDecoders, GiveCopperNoReadingsAndAnEmptyCageNoModule) {
  port.module.cable = Cable::kCopper;
  port.module.meters = 1.5;
  const Module copper = module(Query::kModuleInDbm).value();
  EXPECT_EQ(copper.kind, CableKind::kPassiveCopper);
  EXPECT_EQ(copper.length_meters, 1.5);
  for (const Measurement& measurement : {copper.celsius, copper.volts, copper.receive_watts,
                                         copper.transmit_watts, copper.bias_amperes}) {
    EXPECT_THAT(measurement.values, IsEmpty());
    EXPECT_FALSE(measurement.limits);
  }
  port.module.cable = Cable::kNone;
  EXPECT_FALSE(module());
}

TEST_F(NvidiaDecoders, DoNotTakeUnmeasuredLightForDarkness) {
  EXPECT_THAT(module_with(0xA6, 1, 0x03)->receive_watts.values, IsEmpty());
  EXPECT_THAT(module_with(0x58, 0x50, 0)->receive_watts.values, IsEmpty());
  EXPECT_THAT(module_with(0x58, 0x10, 0)->receive_watts.values, ElementsAre(0, 0, 0, 0));
  EXPECT_FALSE(module_with(8, 212, 0));
}

TEST_F(NvidiaDecoders, ScaleBiasAndKeepTextPrintable) {
  port.module.serial_number = " A\n\xFF\"1";
  EXPECT_EQ(module()->serial_number, "A??\"1");
  EXPECT_DOUBLE_EQ(module_with(0xA2, 1, 0x08)->bias_amperes.values.at(0), 0.028);
}

TEST_F(NvidiaDecoders, ReadAllOfACountersBitsAndOnlyCountersThatExist) {
  port.received_bits = {0x1p64L - 1, 10};
  EXPECT_EQ(decode_bit_counters(ask_port(Query::kBitCounters), {})->received_bits, ~0ULL);
  now = 1;
  const BitCounters counters = decode_bit_counters(ask_port(Query::kBitCounters), {}).value();
  EXPECT_EQ(counters.received_bits, 9U);
  EXPECT_EQ(counters.millis_since_clear, 3'601'000U);
  EXPECT_FALSE(counters.effective_errors);
}

TEST_F(NvidiaDecoders, NameTheLastLinkDown) {
  const auto down = [&](int blame, int reason) {
    port.down_blame = blame;
    port.down_reason = reason;
    const LastDown last = decode_last_down(ask_port(Query::kLastDown)).value();
    return std::tuple(std::string(name_of(last.side)), last.reason, last.deliberate);
  };
  EXPECT_FALSE(decode_last_down(ask_port(Query::kLastDown)));
  EXPECT_THAT(down(2, 23), testing::FieldsAre("remote", "cable_unplugged", true));
  EXPECT_THAT(down(1, 18), testing::FieldsAre("local", "in_band_command_on_errors", false));
  EXPECT_THAT(down(0, 99), testing::FieldsAre("unknown", "code_99", false));
}

TEST(NvidiaPanel, LabelsOnlyTheCagesOfQuantum2) {
  EXPECT_EQ(panel_label(0xD2F2, 65, 35), "1/18/1");
  EXPECT_EQ(panel_label(0xD2F2, 64, 64), "1/32/2");
  EXPECT_EQ(panel_label(0xD2F2, 129, 47), "1/12/2");
  EXPECT_EQ(panel_label(0xD2F2, 129, 48), "1/12/2/2");
  EXPECT_FALSE(panel_label(0xD2F2, 65, 0));
  EXPECT_FALSE(panel_label(0xD2F2, 65, 65));
  EXPECT_FALSE(panel_label(0xD2F2, 129, 129));
  EXPECT_FALSE(panel_label(0xD2F0, 41, 1));
}

TEST(NvidiaNodes, AreAskedOnlyIfVendorAndCapabilityAllowIt) {
  EXPECT_TRUE(offers_vendor_class(0x2C9, 0x00100000));
  EXPECT_FALSE(offers_vendor_class(0x2C9, 0xFFEFFFFF));
  EXPECT_FALSE(offers_vendor_class(0x1175, 0xFFFFFFFF));
}

}  // namespace
}  // namespace ibfabric::nvidia
