#include "collectors/fabric_snapshot.h"

#include <algorithm>

namespace ibfabric {

ClearRole MonitorStats::clear_role(ClearScope scope) const {
  const auto& roles = clear_roles[static_cast<std::size_t>(scope)];
  return std::ranges::count(roles, ClearRole::kExporter) != 0 ? ClearRole::kExporter
                                                              : std::ranges::max(roles);
}

bool is_primary_end(const PortRow& row) {
  const PortRow* peer = row.peer;
  if (peer == nullptr) return true;
  if (peer->port->peer != row.key()) return false;
  if (row.node->is_switch() != peer->node->is_switch()) return row.node->is_switch();
  return row.key() <= peer->key();
}

bool is_peer_silent(const PortRow& row) {
  const LinkStatus& link = row.port->link;
  return row.answering &&
         (row.peer == nullptr ? link.physically_up() : link.active() && !row.peer->answering);
}

const PortRow* FabricSnapshot::find(PortKey key) const {
  const auto first =
      std::ranges::lower_bound(first_rows, key.guid, {}, [](auto each) { return each.first; });
  if (first == first_rows.end() || first->first != key.guid) return nullptr;
  const PortRow* row = &ports[first->second];
  const Port* port = row->node->find(key.port);
  return port != nullptr ? row + (port - row->port) : nullptr;
}

std::optional<std::uint64_t> FabricSnapshot::total(const PortRow& row, CounterId counter) const {
  if (!row.counters->test(counter)) return std::nullopt;
  if (counter >= columns.size() || columns[counter].empty()) return 0;
  return columns[counter][static_cast<std::size_t>(&row - ports.data())];
}

bool FabricSnapshot::is_reachable(const Node& node) const {
  if (node.ports.empty()) return false;
  const PortRow* first = find({node.guid, node.ports.front().number});
  return first != nullptr && std::any_of(first, first + node.ports.size(),
                                         [](const PortRow& row) { return row.answering; });
}

}  // namespace ibfabric
