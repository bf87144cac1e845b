#pragma once

#include <set>
#include <span>

#include "exporter/settings/settings.h"

namespace ibfabric {

// Asks each port of these switches that has no link whether it is disabled. The topology cannot
// tell, as it leaves such ports out. Finds none if the local port cannot be opened.
std::set<PortKey> find_disabled_ports(const Settings& settings, const Topology& topology,
                                      std::span<const Node* const> switches);

}  // namespace ibfabric
