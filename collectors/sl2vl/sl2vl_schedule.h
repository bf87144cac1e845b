#pragma once

#include <deque>
#include <map>
#include <optional>

#include "collectors/sl2vl/port_set.h"
#include "collectors/sl2vl/sl2vl_store.h"

namespace ibfabric {

// Which output port to read next: one table of each, then the gaps, then every table again.
class Sl2vlSchedule {
 public:
  struct Step {
    PortKey port;
    bool whole = false;  // Every input, and not just one.
  };

  // Makes every port due again.
  void start_round();
  // Adds the ports that have not had their turn since they last became Active.
  void add_due_ports(const Topology& topology, const Sl2vlStore& store);
  void topology_changed() { is_behind_ = true; }
  // Whether add_due_ports() has anything to do.
  bool is_behind(Instant now);

  std::optional<Step> next();
  // After the first step of a switch's port.
  void follow_up(PortKey port, bool has_gaps);
  // The node's steps are dropped, and its ports are due again at `until` or in the next round.
  void rest(Step step, Instant until);

  // Saved, so that restarts do not keep a round of many hours from ever reaching the last ports.
  PortKey last_rechecked;

 private:
  std::optional<Step> take();

  PortSet admitted_;            // Queued or already read in this round.
  std::deque<PortKey> firsts_;  // Due for one table.
  PortSet gaps_;                // Due for all tables, of which some are unknown.
  PortSet rechecks_;            // Due for all tables, which are known.
  std::map<Guid, Instant> resting_;
  bool is_behind_ = true;
};

}  // namespace ibfabric
