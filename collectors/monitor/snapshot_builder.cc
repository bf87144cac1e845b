#include "collectors/monitor/snapshot_builder.h"

namespace ibfabric {
namespace {

// A register that was cleared too late is flagged for long enough that a scrape sees it.
constexpr Duration kLossShownFor = std::chrono::minutes(1);

class SnapshotBuilder {
 public:
  SnapshotBuilder(FabricState& state, FabricSnapshot& snapshot, Instant now)
      : state_(state),
        snapshot_(snapshot),
        recently_(now - std::max(kLossShownFor, 2 * state.options.sweep_interval)) {
    const auto table = counter_table();
    for (std::size_t id = 0; id < table.size(); ++id) {
      enabled_[id] = state.options.collectors.has(table[id].collector);
    }
    snapshot.columns.resize(table.size());
    for (const auto& [guid, node] : snapshot.topology->nodes) row_count_ += node.ports.size();
    snapshot.ports.reserve(row_count_);
  }

  void add(const Node& node, const Port& port) {
    const Node* peer = snapshot_.topology->find(port.peer.guid);
    PortRow& row = snapshot_.ports.emplace_back();
    row.labels = {{node.guid, port.number}, port.peer, node.name};
    if (peer != nullptr) row.labels.peer_name = peer->name;
    row.node = &node;
    row.port = &port;

    const auto agent = state_.agents.find(node.end_port(port.number));
    const bool silent =
        agent != state_.agents.end() && agent->second.is_unreachable() && !state_.locked_out;
    if (agent != state_.agents.end()) row.tick = agent->second.tick;
    const bool reached =
        std::ranges::any_of(node.is_switch() ? std::span(node.ports) : std::span(&port, 1),
                            [](const Port& each) { return each.down_since == 0; });
    row.answering =
        node.type == NodeType::kUnknown || (!silent && reached && FabricState::can_ask(node, port));
    row.unread = row.answering && !state_.locked_out && agent != state_.agents.end() &&
                 agent->second.is_failing();
    if (const auto ledger = state_.ledger.find(row.labels.key); ledger != state_.ledger.end()) {
      add_totals(row, ledger->second);
      ledger->second.mark_served();
    }
  }

 private:
  void add_totals(PortRow& row, const PortLedger& ledger) {
    const auto index = static_cast<std::uint32_t>(snapshot_.ports.size() - 1);
    row.counters = ledger.counters() & enabled_;
    row.last_read = ledger.stamps().any;
    row.counting_since = ledger.stamps().first;
    if (!state_.raw_values) {
      row.traffic_read = ledger.stamps().traffic;
      row.wait_read = ledger.stamps().wait;
      row.lanes_read = ledger.stamps().lanes;
    }
    for (const Account& account : ledger.accounts()) {
      if (!row.counters[account.counter]) continue;
      const bool saturated = ledger.is_saturated(account);
      const auto clears = std::ranges::find(ledger.clears(), account.counter, &ClearCount::counter);
      if (saturated || clears != ledger.clears().end()) {
        RegisterNote& note =
            snapshot_.notes.emplace_back(RegisterNote{index, account.counter, saturated});
        if (clears != ledger.clears().end()) {
          note.clears = clears->by;
          note.saturated |= clears->last_while_full > recently_;
        }
      }
      // A counter whose only register holds garbage has no value to show.
      if (account.wide_garbage && !ledger.depends_on_narrow(account)) {
        row.counters[account.counter] = false;
      }
      const std::uint64_t value =
          state_.raw_values ? std::max(account.narrow.last, account.wide.last) : account.total();
      if (value == 0) continue;
      std::vector<std::uint64_t>& column = snapshot_.columns[account.counter];
      column.resize(row_count_);
      column[index] = value;
    }
  }

  FabricState& state_;
  FabricSnapshot& snapshot_;
  Instant recently_;
  CounterSet enabled_;
  std::size_t row_count_ = 0;
};

}  // namespace

std::shared_ptr<const FabricSnapshot> build_snapshot(FabricState& state, Instant now,
                                                     UnixMillis wall_now) {
  auto snapshot = std::make_shared<FabricSnapshot>();
  snapshot->time = wall_now;
  snapshot->stats = state.stats;
  snapshot->topology = state.inventory.publish(state.options.node_names);
  SnapshotBuilder builder(state, *snapshot, now);
  for (const auto& [guid, node] : snapshot->topology->nodes) {
    for (const Port& port : node.ports) builder.add(node, port);
  }
  return snapshot;
}

}  // namespace ibfabric
