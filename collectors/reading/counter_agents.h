#pragma once

#include <optional>
#include <unordered_map>

#include "collectors/counting/totals.h"
#include "collectors/reading/agent_features.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric {

struct CounterAgent {
  AgentFeatures features;
  bool has_unserved_readings = false;
  // The subnet's counts, as far as they have been acted on.
  std::uint16_t lid_moves = 0;
  std::uint16_t replacements = 0;
};

// Gets performance agents ready to be read, and takes back what was counted from the wrong one.
class CounterAgents {
 public:
  CounterAgents(Subnet& subnet, Totals& totals) : subnet_(subnet), totals_(totals) {}

  // Acts on what the subnet has found out about the agent. The reference is valid until a wait.
  CounterAgent& up_to_date(PortKey key);
  // Whether its features are known and its LID is trusted.
  bool is_ready(const Target& target);
  // Also asks for its features again if that is due, and follows it to a new LID.
  Task<bool> make_ready(Target& target);
  void note_silence(const Target& target);
  // Which layout the port's FEC counters have now: 0 for an unknown one, nothing without an answer.
  Task<std::optional<Features>> read_fec_layout(const Target& target);

  // After a doubt about LIDs, checks those that this sweep's counts came through.
  Task<> verify_unserved_readings();
  // Before a publication: takes back the counts that are still in doubt.
  void withdraw_unverified_counts();

 private:
  Task<std::optional<Features>> read_features(const Target& target);

  Subnet& subnet_;
  Totals& totals_;
  std::unordered_map<PortKey, CounterAgent> agents_;
};

}  // namespace ibfabric
