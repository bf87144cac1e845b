#include "collectors/nvidia/conversation.h"

#include "fabric/nvidia/ports.h"

namespace ibfabric::nvidia {

Task<Mad> Conversation::ask(const Attribute& attribute, unsigned index) {
  using ibfabric::Outcome;
  std::optional<Target> target = subnet_.find_target(agent_, Priority::kBackground);
  broken_ |= !target;
  if (!target || broken_) co_return Mad{};
  target->index = index;
  const Reply reply = co_await subnet_.ask(*target, attribute);
  if (reply.ok()) co_return reply.mad;
  broken_ = reply.outcome != Outcome::kUnsupported && reply.outcome != Outcome::kRejected;
  co_return Mad{};
}

Task<bool> Conversation::greet(Chip& chip) {
  const Mad reply = co_await ask<Query::kGeneralInfo>();
  const std::optional<GeneralInfo> info = decode_general_info(reply);
  if (!info) co_return false;
  // A restart may bring other firmware, or split the ports.
  if (info->uptime < chip.info.uptime || info->firmware != chip.info.firmware) chip = {};
  chip.info = *info;
  co_return info->has_registers;
}

Task<bool> Conversation::greet_for_ports(Chip& chip) {
  const bool has_registers = co_await greet(chip);
  if (!has_registers) co_return false;
  if (!chip.features) {
    const Mad reply = co_await ask<Query::kPortFeatures>();
    chip.features = decode_port_features(reply);
  }
  if (!chip.features) co_return false;
  if (agent_.port != 0 || chip.local_ports) co_return true;

  std::map<PortNumber, unsigned> found;
  const unsigned last = last_local_port(chip.info.device_id).value_or(0);
  for (unsigned local = 1; local <= last && !broken_; ++local) {
    const Mad reply = co_await ask<Query::kIbPort>(local);
    if (const auto port = decode_ib_port(reply)) found.emplace(*port, local);
  }
  if (broken_ || found.empty()) co_return false;
  chip.local_ports = std::move(found);
  co_return true;
}

std::optional<unsigned> Conversation::local_port(const Chip& chip, PortKey port) const {
  if (agent_.port != 0) {
    // The planes of an XDR adapter share a LID, and would all get the same readings.
    const std::optional<Target> target = subnet_.find_target(port, Priority::kBackground);
    if (!target || (target->shares_lid && port.port != 1)) return {};
    return kAdapterLocalPort;
  }
  if (!chip.local_ports || !chip.local_ports->contains(port.port)) return {};
  return chip.local_ports->at(port.port);
}

}  // namespace ibfabric::nvidia
