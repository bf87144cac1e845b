#pragma once

#include <array>
#include <map>
#include <optional>
#include <random>
#include <vector>

#include "collectors/fabric_snapshot.h"
#include "collectors/monitor_options.h"
#include "fabric/message.h"

namespace ibfabric {

constexpr bool is_nearly_full(BitField bits, double value) {
  return value > 0.75 * static_cast<double>(bits.highest());
}

// The registers that one decision covers: those of one scope, on one type of node. A manager may
// leave any of them alone, so what happens in one says nothing about another.
enum class ClearDomain : std::uint8_t {};
inline constexpr std::size_t kClearDomains = kClearScopeNames.size() * kNodeTypes;
ClearDomain domain_of(ClearScope scope, NodeType type);
ClearDomain domain_of(CounterId counter, NodeType type);

// Decides whether this exporter is the one that clears. Two that both clear each see only part of
// the counts, so in `auto` it has to see that nobody else does, and see that again every hour.
class ClearPolicy {
 public:
  explicit ClearPolicy(const MonitorOptions& options)
      : options_(options), random_(options.jitter_seed) {
    for (Decision& decision : decisions_) draw_jitter(decision);
  }

  ClearRole role(ClearDomain domain) const;
  bool may_clear(ClearDomain domain) const { return role(domain) == ClearRole::kExporter; }

  // How many nearly full registers to leave alone and watch, for another manager's clear.
  // `would_fill`: the one on offer would stick before the grace is over.
  std::size_t registers_to_watch(ClearDomain domain, bool would_fill, Instant now) const;
  // Whether any manager would have cleared a register that has been nearly full since then.
  bool is_neglected(ClearDomain domain, Instant since, Instant now) const;
  void take_role(ClearDomain domain, Instant now);

  // A nearly full register fell between two readings, and not by our doing.
  void saw_fall(ClearDomain domain, PortKey port, PortKey peer, Instant previous_read, Instant now);
  // A link went down or a node restarted, either of which can zero registers.
  void saw_reset(PortKey port, Instant now) { resets_[port] = now; }

  void begin_sweep(Instant now);
  // By now a reset behind any earlier fall has shown at one end of its link.
  void end_sweep(Instant started, Instant now);

  void encode(MessageWriter& out, Instant now) const;
  void decode(const Message& in, Instant saved, Instant now);

 private:
  struct Decision {
    ClearRole role = ClearRole::kUndecided;
    double jitter = 1;
    Instant role_taken{};
    Instant last_foreign_clear = Instant::min();
  };
  struct Fall {
    ClearDomain domain;
    PortKey port;
    PortKey peer;
    Instant previous_read;
    Instant seen;
  };

  Decision& decision_for(ClearDomain domain) {
    return decisions_[static_cast<std::size_t>(domain)];
  }
  const Decision& decision_for(ClearDomain domain) const {
    return decisions_[static_cast<std::size_t>(domain)];
  }
  void draw_jitter(Decision& decision);
  bool is_explained(const Fall& fall) const;

  const MonitorOptions& options_;
  std::mt19937_64 random_;
  std::array<Decision, kClearDomains> decisions_;
  std::vector<Fall> open_falls_;
  std::map<PortKey, Instant> resets_;
  std::optional<Instant> last_active_;
  Instant restarted_ = Instant::min();
};

}  // namespace ibfabric
