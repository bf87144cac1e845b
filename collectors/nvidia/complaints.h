#pragma once

#include <map>
#include <string>

#include "collectors/fabric_snapshot.h"
#include "collectors/health/evidence.h"

namespace ibfabric::nvidia {

// The ports that have one kind of fault. A link that drops or trains is dark and full of errors,
// so a complaint counts only once the sweeps have shown that its link was up all the while.
class Complaints {
 public:
  explicit Complaints(Fault fault) : fault_(fault) {}

  // Of what was measured between `from` and `to`. It lapses after `hold`, unless it is repeated.
  void raise(PortKey port, std::string detail, UnixMillis from, UnixMillis to, Duration hold);
  void withdraw(PortKey port) { complaints_.erase(port); }
  bool has(PortKey port) const { return complaints_.contains(port); }

  void note_sweep(const FabricSnapshot& snapshot, std::span<const FabricEvent> events);
  // A command that reads once has no later sweep to wait for.
  void add_to(Evidence& evidence, bool reads_once) const;

  // As the repeated field `tag`, of the message Complaint in docs/state.proto.
  void save(MessageWriter& out, Tag tag) const;
  void restore(const Message& in, Tag tag);

 private:
  struct Complaint {
    std::string detail;
    UnixMillis raised = 0;
    UnixMillis lapses = 0;
    bool confirmed = false;
  };

  bool is_active(PortKey port) const;

  Fault fault_;
  std::map<PortKey, Complaint> complaints_;
  std::map<PortKey, UnixMillis> changed_;  // When each link last did.
  std::shared_ptr<const Topology> topology_;
  UnixMillis last_sweep_ = 0;
};

}  // namespace ibfabric::nvidia
