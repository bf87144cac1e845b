#include <algorithm>
#include <cmath>

#include "fabric/nvidia/chassis.h"
#include "fabric/nvidia/module.h"
#include "fabric/nvidia/node.h"
#include "fabric/nvidia/phy.h"
#include "fabric/nvidia/ports.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace ibfabric::fuzz {
namespace {

void require_printable(const std::string& text) {
  require(std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; }),
          "text is printable ASCII");
}

// A good reply to the query, whose data is the input but for the bits that select the page.
Mad good_reply(nvidia::Query query, std::string_view input) {
  const Mad asked = nvidia::request(query, nvidia::request(query, 1) ? 1 : 0).value();
  Mad reply = asked;
  reply.bytes[3] = 0x81;
  std::ranges::copy(input.substr(0, Mad::kSize - 32), reply.bytes.begin() + 32);
  for (const std::size_t selector : {39, 43}) {
    if (!nvidia::contents_of(reply, query)) reply.bytes[selector] = asked.bytes[selector];
  }
  require(nvidia::contents_of(reply, query).has_value(), "the input reaches the decoder");
  return reply;
}

bool module_is_sound(const Mad& reply, nvidia::Query query,
                     const std::vector<nvidia::Lane>& lanes) {
  const auto module = decode_module(reply, query, lanes);
  if (!module) return false;
  for (const std::string& text : {std::string(name_of(module->kind)), module->vendor,
                                  module->part_number, module->serial_number}) {
    require_printable(text);
  }
  for (const auto& [values, limits] : {module->celsius, module->volts, module->receive_watts,
                                       module->transmit_watts, module->bias_amperes}) {
    require(std::ranges::all_of(values, [](double value) { return std::isfinite(value); }),
            "readings are finite");
    require(
        values.empty() || module->kind != nvidia::CableKind::kPassiveCopper || values.size() == 1,
        "copper has no lanes of light");
    require(!limits || limits->low < limits->high, "limits are in order");
  }
  return true;
}

}  // namespace

// Every decoder gets every input. Accepted means that it describes a module.
bool nvidia_registers(std::string_view input) {
  using nvidia::Query;
  const auto reply = [&](Query query) { return good_reply(query, input); };
  if (const auto info = nvidia::decode_general_info(reply(Query::kGeneralInfo))) {
    require_printable(info->firmware + info->psid);
  }
  if (const auto chassis = nvidia::decode_chassis_identity(reply(Query::kChassisIdentity))) {
    require_printable(chassis->serial_number + chassis->part_number + chassis->product);
  }
  if (const auto temperature = nvidia::decode_temperature(reply(Query::kTemperature))) {
    require_printable(temperature->sensor_name);
  }
  if (const auto down = nvidia::decode_last_down(reply(Query::kLastDown))) {
    require(!down->reason.empty() && !name_of(down->side).empty(), "a link-down has its names");
  }
  require(nvidia::decode_ib_port(reply(Query::kIbPort)) != 0, "no local port is port 0");
  nvidia::decode_sensors(reply(Query::kSensors));
  nvidia::decode_fans(reply(Query::kFans));
  nvidia::decode_fan_rpm(reply(Query::kFanSpeed));
  nvidia::decode_fan_faults(reply(Query::kFanFaults));
  nvidia::decode_supplies(reply(Query::kSupplies));
  nvidia::decode_link_mode(reply(Query::kLinkMode));
  nvidia::decode_retransmissions(reply(Query::kRetransmissions));
  decode_bit_counters(reply(Query::kBitCounters),
                      nvidia::decode_port_features(reply(Query::kPortFeatures)).value());

  const auto lanes = nvidia::decode_lanes(reply(Query::kLanes))
                         .value_or(std::vector<nvidia::Lane>{{0, 7}, {7, 0}});
  module_is_sound(reply(Query::kModuleInDbm), Query::kModuleInDbm, lanes);
  return module_is_sound(reply(Query::kModule), Query::kModule, lanes);
}

}  // namespace ibfabric::fuzz
