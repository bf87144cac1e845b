#include "collectors/health/verdicts.h"

#include <algorithm>

namespace ibfabric {

const LinkVerdict* Verdicts::find(const FabricSnapshot& snapshot, PortKey port) const {
  const auto led_by = [&](PortKey end) {
    const auto found = std::ranges::lower_bound(
        links, end, {}, [](const LinkVerdict& link) { return link.labels.key; });
    return found != links.end() && found->labels.key == end ? &*found : nullptr;
  };
  if (const LinkVerdict* link = led_by(port)) return link;
  const PortRow* row = snapshot.find(port);
  const LinkVerdict* link = row != nullptr ? led_by(row->port->peer) : nullptr;
  return link != nullptr && link->labels.peer == port ? link : nullptr;
}

std::string_view Verdicts::serial_number(const PortLabels& link) const {
  for (const PortKey end : {link.key, link.peer}) {
    if (cable_serial_numbers && cable_serial_numbers->contains(end))
      return cable_serial_numbers->at(end);
  }
  return {};
}

}  // namespace ibfabric
