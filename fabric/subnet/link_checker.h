#pragma once

#include <array>
#include <deque>
#include <set>

#include "fabric/mad/pipeline.h"
#include "fabric/subnet/agent_directory.h"
#include "fabric/subnet/inventory.h"
#include "fabric/subnet/subnet_options.h"

namespace ibfabric {

// Looks again at single links, with a few directed-route SMPs, so that a change does not have to
// wait for the next discovery.
class LinkChecker {
 public:
  LinkChecker(Pipeline& pipeline, Inventory& inventory, AgentDirectory& agents,
              const SubnetOptions& options)
      : pipeline_(pipeline), inventory_(inventory), agents_(agents), options_(options) {}

  // Either end of the link will do.
  void check(PortKey port);
  void note_uncounted_drops(PortKey port) { uncounted_drops_.insert(port); }
  // Takes the next few of the links whose drops go uncounted, and of the ones that are not Active,
  // carry no SMPs, or lead to a silent agent.
  void recheck_troubled_links();
  void start_due_work();
  void cancel();
  std::uint64_t checks() const { return checks_; }

  // Whether the links asked for by check() have all been looked at.
  bool caught_up() const { return urgent_checks_ == 0 && queues_[0].empty() && queues_[1].empty(); }
  // Whether something was found that only a discovery can follow up. Resets the answer.
  bool take_discovery_wish() { return std::exchange(wants_discovery_, false); }
  // The checks that were asked for before it began are answered by it.
  void discovery_ended(const Topology& found, Instant began);

 private:
  // In order of precedence: a far end that does not answer takes a whole timeout.
  enum class Step : std::uint8_t { kNearEnd, kFarEnd, kRecheck };

  void enqueue(Step step, PortKey port);
  Task<> work();
  std::optional<PortKey> near_end(PortKey port);
  Task<bool> check_near_end(PortKey port);
  Task<std::optional<bool>> read_near_end(PortKey port);
  Task<bool> repair_route(PortKey port);
  Task<> check_far_end(PortKey near);
  void note_far_end(PortKey near, PortKey far, bool answered);
  Task<bool> read_port(const Route& route, const NodeInfo& node, PortNumber number);
  bool was_fdr10(const NodeInfo& node, PortNumber number) const;
  Pipeline::Exchange ask(SubnetAttribute attribute, PortNumber port, const Route& route);
  Inventory& observing();

  Pipeline& pipeline_;
  Inventory& inventory_;
  AgentDirectory& agents_;
  const SubnetOptions& options_;
  std::uint64_t checks_ = 0;
  std::array<std::deque<PortKey>, 3> queues_;
  std::map<std::pair<Step, PortKey>, Instant> queued_;  // When each was last asked for.
  std::set<PortKey> uncounted_drops_;
  PortKey last_rechecked_;
  int urgent_checks_ = 0;
  bool wants_discovery_ = false;
  std::array<Task<>, 4> workers_;
};

}  // namespace ibfabric
