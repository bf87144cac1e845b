#include "collectors/monitor/snapshot_builder.h"

#include <algorithm>

namespace ibfabric {
namespace {

// A register that was cleared too late is flagged for long enough that a scrape sees it.
constexpr Duration kLossShownFor = std::chrono::minutes(1);

bool has_answered(const Subnet& subnet, const Node& node, const Port& port) {
  if (node.type == NodeType::kUnknown) return true;  // Only another poller knows of it.
  const PortKey agent = node.end_port(port.number);
  const bool reached =
      std::ranges::any_of(node.is_switch() ? std::span(node.ports) : std::span(&port, 1),
                          [](const Port& each) { return each.down_since == 0; });
  return reached && is_unicast(port.lid) && (node.is_switch() || port.link.active()) &&
         (subnet.is_locked_out() || !subnet.agents()[agent].is_unreachable());
}

// To the last row. Returns those of the `enabled` counters that have a series.
CounterSet add_totals(FabricSnapshot& snapshot, const PortLedger& ledger, const CounterSet& enabled,
                      Instant recently, ServedValues values) {
  CounterSet counters = ledger.counters() & enabled;
  PortRow& row = snapshot.ports.back();
  const auto index = static_cast<std::uint32_t>(snapshot.ports.size() - 1);
  row.last_read = ledger.stamps().any;
  row.counting_since = ledger.stamps().first;
  if (values == ServedValues::kTotals) {
    row.traffic_read = ledger.stamps().traffic;
    row.wait_read = ledger.stamps().wait;
    row.lanes_read = ledger.stamps().lanes;
  }
  for (const Account& account : ledger.accounts()) {
    if (!counters[account.counter]) continue;
    const bool is_full = ledger.is_saturated(account);
    RegisterNote note{index, account.counter, is_full, is_full};
    const auto clears = std::ranges::find(ledger.clears(), account.counter, &RegisterPast::counter);
    if (clears != ledger.clears().end()) {
      note.found = clears->found;
      note.clears = clears->by;
      note.saturated |= clears->last_while_full > recently;
    }
    if (note.saturated || clears != ledger.clears().end()) snapshot.notes.push_back(note);
    // A counter whose only register holds garbage has no value to show.
    if (account.wide_garbage && !ledger.depends_on_narrow(account)) {
      counters[account.counter] = false;
    }

    const std::uint64_t value = values == ServedValues::kTotals
                                    ? account.total()
                                    : std::max(account.narrow.last, account.wide.last);
    if (value == 0) continue;
    std::vector<std::uint64_t>& column = snapshot.columns[account.counter];
    column.resize(snapshot.ports.capacity());
    column[index] = value;
  }
  return counters;
}

}  // namespace

void add_ports(FabricSnapshot& snapshot, const Subnet& subnet, const Totals& totals,
               const PortSweep& sweep, const MonitorOptions& options, ServedValues values) {
  const Topology& topology = *snapshot.topology;
  const Instant recently = subnet.now() - std::max(kLossShownFor, 2 * options.sweep_interval);
  CounterSet enabled;
  for (std::size_t id = 0; id < counter_table().size(); ++id) {
    enabled[id] = options.collectors.has(counter_table()[id].collector);
  }
  std::size_t rows = 0;
  for (const auto& [guid, node] : topology.nodes) rows += node.ports.size();
  snapshot.ports.reserve(rows);
  snapshot.columns.resize(counter_table().size());

  auto ledger = totals.ledgers().begin();  // They are in the same order as the ports.
  for (const auto& [guid, node] : topology.nodes) {
    for (const Port& port : node.ports) {
      PortRow& row = snapshot.ports.emplace_back(PortRow{&node, &port});
      if (&port == node.ports.data())
        snapshot.first_rows.emplace_back(guid, snapshot.ports.size() - 1);
      row.answering = has_answered(subnet, node, port);
      row.unread =
          row.answering && !subnet.is_locked_out() && sweep.is_failing(node.end_port(port.number));

      while (ledger != totals.ledgers().end() && ledger->first < row.key()) ++ledger;
      CounterSet counters;
      if (ledger != totals.ledgers().end() && ledger->first == row.key())
        counters = add_totals(snapshot, ledger->second, enabled, recently, values);
      row.counters = &*snapshot.counter_sets.insert(counters).first;
      snapshot.counters |= counters;
    }
  }
  for (PortRow& row : snapshot.ports) {
    row.peer = snapshot.find(row.port->peer);
    row.peer_node = row.peer != nullptr ? row.peer->node : topology.find(row.port->peer.guid);
  }
}

}  // namespace ibfabric
