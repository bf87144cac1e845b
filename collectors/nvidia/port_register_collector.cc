#include "collectors/nvidia/port_register_collector.h"

#include "collectors/nvidia/readings_report.h"
#include "fabric/nvidia/ports.h"

namespace ibfabric::nvidia {

void PortRegisterCollector::forget_absent(const Topology& topology) {
  keep_present(chips_, topology);
}

Task<bool> PortRegisterCollector::visit(const Visit& visit) {
  Chip& chip = chips_[visit.agent];
  Conversation talk(visit.subnet, visit.agent);
  const std::optional<PortFeatures> features = co_await refresh(chip, talk, visit.agent.port == 0);
  for (const PortKey port : visit.ports) {
    const std::optional<unsigned> local = local_port(chip, visit, port);
    if (features && local) {
      const PortVisit next{visit.subnet, visit.options, talk, *features, port, *local};
      co_await read_port(next);
    } else {
      note_unreadable(port);
    }
  }
  co_return !talk.is_broken();
}

Task<std::optional<PortFeatures>> PortRegisterCollector::refresh(Chip& chip, Conversation& talk,
                                                                 bool is_switch) {
  Mad reply = co_await talk.ask<Query::kGeneralInfo>();
  const std::optional<GeneralInfo> info = decode_general_info(reply);
  if (!info) co_return std::nullopt;
  // A restart may bring other firmware, or split the ports.
  if (info->uptime < chip.info.uptime || info->firmware != chip.info.firmware) chip = {};
  chip.info = *info;
  if (!info->has_registers) co_return std::nullopt;

  if (!chip.features) {
    reply = co_await talk.ask<Query::kPortFeatures>();
    chip.features = decode_port_features(reply);
  }
  if (chip.features && is_switch && chip.local_ports.empty()) {
    std::vector<unsigned> found;
    const unsigned last = last_local_port(info->device_id).value_or(0);
    for (unsigned local = 1; local <= last && !talk.is_broken(); ++local) {
      reply = co_await talk.ask<Query::kIbPort>(local);
      const std::optional<PortNumber> port = decode_ib_port(reply);
      if (!port) continue;
      if (*port >= found.size()) found.resize(*port + 1);
      if (found[*port] == 0) found[*port] = local;
    }
    if (talk.is_broken()) co_return std::nullopt;
    chip.local_ports = std::move(found);
  }
  co_return chip.features;
}

std::optional<unsigned> PortRegisterCollector::local_port(const Chip& chip, const Visit& visit,
                                                          PortKey port) {
  if (visit.agent.port == 0) {
    if (port.port >= chip.local_ports.size() || chip.local_ports[port.port] == 0) return {};
    return chip.local_ports[port.port];
  }
  // The planes of an XDR adapter share a LID, and would all get the same readings.
  const std::optional<Target> target = visit.subnet.find_target(port, Priority::kBackground);
  if (!target || (target->shares_lid && port.port != 1)) return {};
  return kAdapterLocalPort;
}

}  // namespace ibfabric::nvidia
