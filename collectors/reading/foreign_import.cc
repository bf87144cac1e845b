#include "collectors/reading/foreign_import.h"

#include <algorithm>

namespace ibfabric {

ImportResult import_totals(CounterSource& source, Subnet& subnet, Totals& totals) {
  ImportResult result;
  result.problem = source.read([&](const ForeignTotals& foreign) {
    // Such a time would make the saved state unreadable, with every port's totals.
    if (std::max(foreign.read_time, foreign.wait_read_time) > kLatestUnixMillis) {
      return totals.count_discard(Discard::kImplausible);
    }
    if (!subnet.adopt_port(foreign.port, foreign.node_name)) return;
    const Port& port = *subnet.topology().find(foreign.port);
    const Target target{.port = foreign.port, .peer = port.peer, .link = port.link};
    if (shows_link_change(target, totals.record(target, foreign))) subnet.check_link(target.port);
    ++result.ports;
  });
  return result;
}

}  // namespace ibfabric
