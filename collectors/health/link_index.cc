#include "collectors/health/link_index.h"

#include <map>

namespace ibfabric {

LinkIndex::LinkIndex(const FabricSnapshot& snapshot)
    : topology(snapshot.topology), link_of_row(snapshot.ports.size(), kNone) {
  const auto row_number = [&](const PortRow* row) {
    return row == nullptr ? kNone : static_cast<std::uint32_t>(row - snapshot.ports.data());
  };
  for (const PortRow& row : snapshot.ports) {
    if (!is_primary_end(row)) continue;
    link_of_row[row_number(&row)] = static_cast<std::uint32_t>(links.size());
    if (row.peer != nullptr)
      link_of_row[row_number(row.peer)] = static_cast<std::uint32_t>(links.size());
    links.push_back({row_number(&row), row_number(row.peer)});
  }

  std::map<std::pair<std::string_view, Guid>, std::size_t> positions;
  for (const PortRow& row : snapshot.ports) {
    const std::uint32_t link = link_of_row[row_number(&row)];
    if (link == kNone) continue;
    const Node& node = *row.node;
    const auto [position, is_new] =
        positions.try_emplace({node.host, node.host.empty() ? node.guid : 0}, machines.size());
    if (is_new) machines.push_back({&node});
    machines[position->second].links.push_back(link);
  }
}

}  // namespace ibfabric
