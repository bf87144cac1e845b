#include "fabric/subnet/agent_directory.h"

#include <algorithm>
#include <utility>

namespace ibfabric {

const Agent& AgentDirectory::operator[](PortKey key) const {
  static const Agent unknown;
  const auto found = agents_.find(key);
  return found != agents_.end() ? found->second : unknown;
}

bool AgentDirectory::note_silence(PortKey key, Instant now) {
  Agent& agent = agents_[key];
  // Whatever answers next may be other firmware, or another device.
  agent.verified_lid = 0;
  agent.support.clear();
  if (std::exchange(agent.silent, true)) return false;
  agent.silent_since = now;
  agent.answers_smps = false;
  return true;
}

bool AgentDirectory::note_verified(PortKey key, Lid lid, Instant asked) {
  Agent& agent = agents_[key];
  agent.verified_lid = lid;
  agent.verified_at = asked;
  agent.answers_smps = true;
  return agent.last_answer > agent.silent_since && std::exchange(agent.silent, false);
}

void AgentDirectory::note_smp(PortKey key, bool answered, Instant now) {
  agents_[key].answers_smps = answered;
  if (!answered) agents_[key].last_lost_smp = now;
}

void AgentDirectory::note_unverified(PortKey key, bool another_answered) {
  agents_[key].verified_lid = 0;
  // A replacement may have inherited the LID along with the cable.
  if (another_answered) ++agents_[key].replacements;
}

void AgentDirectory::note_lid(PortKey key, Lid lid) {
  Agent& agent = agents_[key];
  const Lid former = std::exchange(agent.former_lid, lid);
  if (former == 0 || former == lid) return;
  // LIDs are reassigned all together. Once is enough, unless this one has been verified since.
  if (!lids_doubted_ || agent.verified_lid != 0) distrust_lids();
  ++agent.lid_moves;
  agent.support.clear();
}

void AgentDirectory::distrust_lids() {
  for (auto& [key, agent] : agents_) agent.verified_lid = 0;
  lids_doubted_ = true;
}

bool AgentDirectory::supports(PortKey key, const Attribute& attribute, Instant now) const {
  const auto& known = (*this)[key].support;
  const auto found = std::ranges::find(known, &attribute, &Agent::Support::attribute);
  return found == known.end() || now >= found->rests_until;
}

void AgentDirectory::note_outcome(PortKey key, const Attribute& attribute, Outcome outcome,
                                  Instant now) {
  auto& known = agents_[key].support;
  auto support = std::ranges::find(known, &attribute, &Agent::Support::attribute);
  if (support == known.end()) support = known.insert(support, {&attribute});
  support->answered |= outcome == Outcome::kOk;
  const bool lacks = outcome == Outcome::kUnsupported ||
                     (outcome == Outcome::kTimeout && std::exchange(support->ignored_once, true));
  if (!lacks || support->answered) return;
  support->rest = std::clamp<Duration>(4 * support->rest, kLongestBoot, std::chrono::hours(24));
  support->rests_until = now + support->rest;
}

void AgentDirectory::keep_only(const Topology& topology) {
  std::erase_if(agents_,
                [&](const auto& entry) { return topology.served_by(entry.first).empty(); });
}

}  // namespace ibfabric
