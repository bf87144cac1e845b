#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "fabric/subnet/attribute.h"

namespace ibfabric {

// What is known of the agents of an end port: they serve a whole switch, or one port of another
// node.
struct Agent {
  bool is_unreachable() const { return silent && !answers_smps; }

  bool silent = false;       // To performance MADs.
  bool answers_smps = true;  // Of a silent agent, false until that is shown.
  bool reported_unreachable = false;
  std::optional<Instant> last_answer;
  Instant silent_since{};
  Instant last_lost_smp = Instant::min();

  // Replies name no GUID, so a LID is only as good as its last check.
  Lid verified_lid = 0;
  Instant verified_at{};
  Lid former_lid = 0;  // The last one verified, even if that no longer holds.
  // When one of these rises, recent replies may have come from another device.
  std::uint16_t lid_moves = 0;
  std::uint16_t replacements = 0;

  struct Support {
    const Attribute* attribute;
    bool answered = false;
    // Some agents drop a request for an attribute that they lack, instead of refusing it.
    bool ignored_once = false;
    Duration rest{};
    Instant rests_until{};
  };
  std::vector<Support> support;
};

// Who answers at which LID, who does not answer, and what each lacks. It sends nothing itself.
class AgentDirectory {
 public:
  const Agent& operator[](PortKey key) const;
  const std::unordered_map<PortKey, Agent>& all() const { return agents_; }

  void note_answer(PortKey key, Instant now) { agents_[key].last_answer = now; }
  // These two return whether that is news.
  bool note_silence(PortKey key, Instant now);
  bool note_verified(PortKey key, Lid lid, Instant asked);
  void note_smp(PortKey key, bool answered, Instant now);
  void note_unverified(PortKey key, bool another_answered);
  void note_lid(PortKey key, Lid lid);
  void note_reported(PortKey key) {
    agents_[key].reported_unreachable = agents_[key].is_unreachable();
  }

  // Every LID has to be verified again.
  void distrust_lids();
  bool lids_doubted() const { return lids_doubted_; }
  void end_doubt() { lids_doubted_ = false; }

  // An attribute that has never been answered, and is refused or twice ignored, is left alone: for
  // as long as a boot takes, and then for longer and longer.
  bool supports(PortKey key, const Attribute& attribute, Instant now) const;
  void note_outcome(PortKey key, const Attribute& attribute, Outcome outcome, Instant now);

  void keep_only(const Topology& topology);

 private:
  std::unordered_map<PortKey, Agent> agents_;
  bool lids_doubted_ = false;
};

// A booting device refuses what it has, for this long at most.
inline constexpr Duration kLongestBoot = std::chrono::minutes(5);

}  // namespace ibfabric
