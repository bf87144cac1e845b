#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fabric/subnet/connection.h"

namespace ibfabric {

struct SubnetStats : DiscoveryStats {
  std::uint64_t link_checks = 0;
  PipelineStats mads;
  // Identity checks that found another node or LID, and that got no answer.
  std::uint64_t wrong_nodes = 0;
  std::uint64_t unverified_nodes = 0;
};

// The only owner of the topology and the agents, and the way to ask them anything. Both change
// while a task waits, so tasks keep keys across a co_await, never pointers.
class Subnet {
 public:
  // `options` must outlive it. After changing them, call options_changed().
  Subnet(Transport& transport, Discoverer& discoverer, const SubnetOptions& options);

  Pipeline& pipeline() { return pipeline_; }
  Instant now() const { return pipeline_.now(); }
  UnixMillis wall_time() const { return pipeline_.wall_time(); }
  Moment moment() const { return {now(), wall_time()}; }
  const Topology& topology() const { return inventory_.topology(); }
  const Routes& routes() { return inventory_.routes(); }
  const AgentDirectory& agents() const { return agents_; }

  // ---- For collectors ----

  // Switches come first, as they take the longest.
  std::vector<PortKey> reachable_agents();
  // Nothing if the port is gone or cannot be asked. Port 0 stands for any port of a switch.
  std::optional<Target> find_target(PortKey port, Priority priority) const;
  // Makes sure of the agent's identity, and asks it unless it is silent or lacks the attribute.
  Task<Reply> ask(Target target, const Attribute& attribute);
  // Whether the agent has been seen to hold the target's LID at `since` or later.
  Task<bool> verify(const Target& target, Instant since);

  // For a collector that holds the conversation itself, and says how it went.
  Pipeline::Exchange send(const Target& target, const Mad& request, Retry retry = Retry::kYes);
  Task<Reply> send_by_route(const Target& target, Mad request);
  void note_answer(const Target& target);
  void note_silence(const Target& target);
  void note_outcome(const Target& target, const Attribute& attribute, Outcome outcome) {
    agents_.note_outcome(target.agent, attribute, outcome, now());
  }

  // Either end of the link will do.
  void check_link(PortKey port) { links_.check(port); }
  // Its LinkDowned register is full, so only a look can tell whether the link is still up.
  void note_uncounted_drops(PortKey port) { links_.note_uncounted_drops(port); }
  // A new or restarted subnet manager may have reassigned every LID.
  void distrust_lids() { agents_.distrust_lids(); }
  // A port known only from another poller's totals. False if the fabric shows it to be uncabled.
  bool adopt_port(PortKey port, std::string_view name) { return inventory_.adopt_port(port, name); }

  // ---- For the monitor, in the order of a sweep ----

  void restore(Topology topology, UnixMillis saved) {
    inventory_.restore(std::move(topology), saved);
  }
  void options_changed();
  // Returns why the fabric cannot be swept and what to do, or an empty string.
  Task<std::string> connect();
  bool is_connected() const { return connected_ && pipeline_.is_open(); }
  // Discoveries and link checks. Returns when to call it again at the latest.
  Instant start_due_work(Instant now);
  bool has_any_answered_since(Instant time) const { return last_remote_answer_ >= time; }
  // Waits a little for the link checks that a sweep has asked for, and looks for moved LIDs.
  Task<> follow_up_sweep();
  // Returns the poller's problem with a sweep that began at `started`, or an empty string.
  std::string end_sweep(Instant started);
  // Other nodes answer SMPs but no performance MAD, which is no fault of theirs.
  bool is_locked_out() const { return locked_out_; }
  // Forgets the ports that have been away for the retention, and ends any doubt about LIDs.
  std::shared_ptr<const Topology> publish(const std::function<UnixMillis(PortKey)>& last_read);
  std::vector<FabricEvent> take_events();
  SubnetStats stats() const;
  // Stops all work of its own.
  void pause();

 private:
  const SubnetOptions& options_;
  Pipeline pipeline_;
  Inventory inventory_;
  AgentDirectory agents_;
  LinkChecker links_;
  FabricConnection connection_;
  bool connected_ = false;
  bool locked_out_ = false;
  Instant last_remote_answer_ = Instant::min();
  std::uint64_t wrong_nodes_ = 0;
  std::uint64_t unverified_nodes_ = 0;
};

}  // namespace ibfabric
