#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "fabric/subnet/fabric_event.h"
#include "fabric/topology/host_pattern.h"
#include "fabric/topology/routes.h"
#include "fabric/topology/subnet_attributes.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// The fabric as it is known from all that was ever seen of it. Not seeing something deletes
// nothing: ports leave only through settle().
class Inventory {
 public:
  const Topology& topology() const { return topology_; }
  // Between calls of settle(), routes to adapters may lag behind their links.
  const Routes& routes();
  // Rises whenever the way to a switch may have changed.
  std::uint64_t routing_version() const { return routing_version_; }

  // The time of the observations that follow.
  void set_time(UnixMillis now) { now_ = now; }

  void restore(Topology topology, UnixMillis saved);
  void begin_discovery() { fresher_than_discovery_.clear(); }
  // Returns the ports that it could not make out.
  std::vector<PortKey> merge_discovery(const Topology& found);

  void observe_node(const NodeInfo& info, const std::string& description);
  // For a switch, `port` is any.
  void observe_end_port(PortKey port, Guid port_guid, const EndPortInfo& end);
  void observe_link(PortKey port, const LinkStatus& link);
  void observe_cable(PortKey one, PortKey other);
  // Whether an SMP got across this port's link. Routes avoid the links where none did.
  void observe_crossing(PortKey exit, bool answered);
  const std::set<PortKey>& avoided_exits() const { return avoided_exits_; }
  // A port known only from another poller's totals. False if the fabric shows it to be uncabled.
  bool adopt_port(PortKey port, std::string_view node_name);

  // Once a sweep. Returns whether any port went. Those that `is_kept` names never expire.
  bool settle(Duration retention, const std::function<UnixMillis(PortKey)>& last_read,
              const std::function<bool(PortKey, PortKey)>& is_kept);
  // If its link is down, both ends go at the next settle().
  void forget(PortKey port);
  // The same object for as long as nothing changes. Links that no route reaches are down in it.
  std::shared_ptr<const Topology> publish(const NodeNames& names, const HostPattern& hosts);
  std::vector<FabricEvent> take_events() { return std::exchange(events_, {}); }
  void names_changed() { published_.reset(); }

 private:
  void merge_node(const Node& found, std::vector<PortKey>& unclear);
  void set_end_port(Node& node, PortNumber number, const Port& end);
  void set_link(PortKey key, const LinkStatus& link);
  void set_peer(PortKey key, PortKey peer);
  void set_cable(PortKey one, PortKey other);
  void note_change(PortKey port, PortKey peer);
  void add_event(EventKind kind, PortKey port, PortKey peer);
  void mark_cut_off_ports();

  std::vector<FabricEvent> events_;
  Topology topology_;
  std::shared_ptr<const Topology> published_;
  std::optional<Routes> routes_;
  std::set<PortKey> avoided_exits_;
  std::set<PortKey> forgotten_;
  bool end_ports_changed_ = false;
  std::uint64_t routing_version_ = 0;
  // A walk takes seconds, and must not undo what was seen meanwhile.
  std::set<PortKey> fresher_than_discovery_;
  UnixMillis now_ = 0;
  UnixMillis last_settled_ = 0;
};

}  // namespace ibfabric
