#pragma once

#include "collectors/clearing/clear_policy.h"
#include "collectors/reading/fabric_state.h"
#include "fabric/mad/pipeline.h"
#include "fabric/subnet/link_checker.h"

namespace ibfabric {

// A port to read, as it was known when the reading began.
struct Target {
  PortKey port;
  PortKey peer;
  PortKey agent;
  Lid lid = 0;
  LinkStatus link;
  PortCapabilities capabilities;
  Priority priority = Priority::kSweep;
  NodeType node_type = NodeType::kUnknown;
  bool shares_lid = false;   // With another port of its adapter, as the planes of XDR do.
  int* mads_sent = nullptr;  // For a reader with a budget.

  Pipeline::Exchange ask(Pipeline& pipeline, const Mad& request, Retry retry = Retry::kYes) const {
    if (mads_sent != nullptr) ++*mads_sent;
    return pipeline.request(request.is_subnet() ? kPermissiveLid : lid, request, priority, retry);
  }
};

// Nothing if the port is gone or cannot be asked.
std::optional<Target> find_target(const FabricState& state, PortKey port, Priority priority);

// Finds out who answers at a LID, what it can count, and whether it answers at all.
class AgentClient {
 public:
  AgentClient(Pipeline& pipeline, FabricState& state, ClearPolicy& policy, LinkChecker& links)
      : pipeline_(pipeline), state_(state), policy_(policy), links_(links) {}

  // Whether the agent is ready to be read: its features are known and its LID is trusted.
  bool is_ready(const Target& target) const;
  // Follows the agent to its new LID, if that has moved.
  Task<bool> make_ready(Target& target);
  // Whether the agent has been seen to hold that LID at `since` or later.
  Task<bool> verify(const Target& target, Instant since);

  // Which layout the port's FEC counters have now: 0 for an unknown one, nothing without an answer.
  Task<std::optional<Features>> read_fec_layout(const Target& target);
  Task<> read_tick(const Target& target);

  void note_answer(const Target& target);
  void note_timeout(const Target& target);
  // Holds each agent's last verified LID against what discoveries and link checks have found.
  void notice_moved_lids();
  // Before a publication: takes back what was counted through a LID that is in doubt.
  void withdraw_unverified_counts();
  void report_silences();

 private:
  Task<std::optional<Features>> read_features(const Target& target);
  Task<Reply> ask_by_route(const Target& target, SubnetAttribute attribute, PortNumber port);
  void note_lid(PortKey key, Lid lid);
  void withdraw_counts(PortKey key, Withdraw which);

  Pipeline& pipeline_;
  FabricState& state_;
  ClearPolicy& policy_;
  LinkChecker& links_;
};

}  // namespace ibfabric
