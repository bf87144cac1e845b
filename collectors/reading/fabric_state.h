#pragma once

#include <map>
#include <optional>
#include <vector>

#include "collectors/counting/port_ledger.h"
#include "collectors/fabric_event.h"
#include "collectors/fabric_snapshot.h"
#include "collectors/monitor_options.h"
#include "collectors/reading/agent_features.h"
#include "collectors/sample_clock.h"
#include "fabric/subnet/inventory.h"

namespace ibfabric {

// The data that the parts of a FabricMonitor share. Only the sweeper's thread touches it, but it
// changes at every co_await: hold keys across one, never pointers.
struct FabricState {
  explicit FabricState(MonitorOptions initial) : options(std::move(initial)) {}

  // An adapter answers only over an Active link.
  static bool can_ask(const Node& node, const Port& port) {
    return is_unicast(port.lid) && (node.is_switch() || port.link.active());
  }
  void distrust_lids() {
    for (auto& [key, agent] : agents) agent.verified_lid = 0;
    lids_doubted = true;
  }
  void discard(Discard reason) { ++stats.discarded_readings[static_cast<std::size_t>(reason)]; }

  MonitorOptions options;
  // For `once`: the registers' own values are served, and every agent is waited for.
  bool raw_values = false;
  MonitorStats stats;
  std::vector<FabricEvent> events;
  Inventory inventory{events};
  Ledger ledger;
  std::map<PortKey, Agent> agents;
  SampleClock sample_clock;
  bool lids_doubted = false;                    // Since the last publication.
  Instant last_remote_answer = Instant::min();  // Of any other node's performance agent.
  bool locked_out = false;                      // None of them answers, though their nodes do.
};

}  // namespace ibfabric
