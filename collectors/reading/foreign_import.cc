#include "collectors/reading/foreign_import.h"

#include <algorithm>

#include "collectors/reading/consequences.h"

namespace ibfabric {

std::string import_totals(CounterSource& source, FabricState& state, LinkChecker& links) {
  std::vector<RegisterChange> changes;
  state.stats.ports_read = 0;
  return source.read([&](const ForeignTotals& totals) {
    // Such a time would make the saved state unreadable, with every port's totals.
    if (std::max(totals.read_time, totals.wait_read_time) > kLatestUnixMillis) {
      state.discard(Discard::kImplausible);
      return;
    }
    if (!state.inventory.adopt_port(totals.port, totals.node_name)) return;
    const Port& port = *state.inventory.topology().find(totals.port);
    PortLedger& ledger = state.ledger[totals.port];
    const UnixMillis errors_last_read = ledger.stamps().wait;
    changes.clear();
    ledger.record(totals, port.link, changes);
    draw_consequences({.port = totals.port, .peer = port.peer, .link = port.link}, changes,
                      errors_last_read, ledger.stamps().wait, state, links);
    ++state.stats.ports_read;
  });
}

}  // namespace ibfabric
