#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "collectors/health/link_history.h"
#include "collectors/health/link_index.h"

namespace ibfabric {

// A link that has faults or a recent history. Its names refer into the snapshot that holds it.
struct LinkVerdict {
  // From the end that stands for it. For a missing link, the far end is the expected one.
  PortLabels labels;
  const Node* node = nullptr;  // Each is null if the fabric has no such node.
  const Node* far_node = nullptr;
  std::string_view host;
  LinkHistory history;
  bool is_cut_off = false;  // An unreachable switch accounts for its being down.
};

struct HostVerdict {
  const Node* node = nullptr;  // Its first adapter, which has its name.
  int healthy = 0;
  int faulty = 0;
  int down = 0;
  int cut_off = 0;  // Of those that are down.
  // The worst of its links that would harm a job.
  const LinkVerdict* worst = nullptr;

  // That is routine, unlike one link down on a host that runs.
  bool is_off() const { return healthy + faulty + cut_off == 0; }
};

// An unreachable switch that no other accounts for.
struct SwitchOutage {
  const Node* node = nullptr;
  int links = 0;  // That it takes with it.
};

// The one judgement of a fabric, which the alerts, the page, the API and `check` all show.
struct Verdicts {
  // Either end will do. Null for a link with no history.
  const LinkVerdict* find(const FabricSnapshot& snapshot, PortKey port) const;
  // The serial number of the link's cable, or an empty string.
  std::string_view serial_number(const PortLabels& link) const;

  std::vector<LinkVerdict> links;          // In order of their near ends.
  std::vector<const LinkVerdict*> faulty;  // Worst first.
  std::vector<HostVerdict> hosts;          // Also each adapter or router that has no host's name.
  std::vector<SwitchOutage> switches;
  std::shared_ptr<const std::map<PortKey, std::string>> cable_serial_numbers;
};

}  // namespace ibfabric
