#include "collectors/clearing/clear_policy.h"

#include <algorithm>

namespace ibfabric {
namespace {

constexpr double kMostJitter = 1.25;
// PerfMgr skips a port for a whole sweep after a timeout or a reboot, so a known clearer gets two.
constexpr double kPatienceWithKnownClearer = 2;
// The role is earned again by leaving one register alone: at first only one that loses nothing by
// it, and then any.
constexpr Duration kLosslessRenewalAfter = std::chrono::minutes(35);
constexpr Duration kRenewalAfter = std::chrono::minutes(55);
constexpr int kGracesForRenewal = 3;
constexpr std::size_t kRegistersWatchedWithoutRole = 4;

}  // namespace

ClearDomain domain_of(ClearScope scope, NodeType type) {
  return static_cast<ClearDomain>(static_cast<std::size_t>(scope) * kNodeTypes +
                                  static_cast<std::size_t>(type));
}

ClearDomain domain_of(CounterId counter, NodeType type) {
  const WireField& field = counter_table()[counter].narrow;
  const bool perfmgr_clears =
      field.bank == Bank::kPortCounters && field.needs != feature::kQp1Dropped;
  return domain_of(perfmgr_clears ? ClearScope::kPortCounters : ClearScope::kOthers, type);
}

void ClearPolicy::draw_jitter(Decision& decision) {
  decision.jitter = std::uniform_real_distribution(1.0, kMostJitter)(random_);
}

ClearRole ClearPolicy::role(ClearDomain domain) const {
  if (options_.clear == ClearMode::kNever) return ClearRole::kNever;
  if (options_.clear == ClearMode::kAlways) return ClearRole::kExporter;
  return decision_for(domain).role;
}

std::size_t ClearPolicy::registers_to_watch(ClearDomain domain, bool would_fill,
                                            Instant now) const {
  if (options_.clear != ClearMode::kAuto) return 0;
  if (!may_clear(domain)) return kRegistersWatchedWithoutRole;
  const Duration held = now - decision_for(domain).role_taken;
  return held >= (would_fill ? kRenewalAfter : kLosslessRenewalAfter) ? 1 : 0;
}

bool ClearPolicy::is_neglected(ClearDomain domain, Instant since, Instant now) const {
  if (std::ranges::count(open_falls_, domain, &Fall::domain) != 0) return false;
  const Decision& decision = decision_for(domain);
  const double graces =
      decision.jitter * (decision.role == ClearRole::kOther ? kPatienceWithKnownClearer : 1);
  const Duration neglected = now - std::max(since, decision.last_foreign_clear);
  return to_seconds(neglected) >= graces * to_seconds(options_.clear_grace);
}

void ClearPolicy::take_role(ClearDomain domain, Instant now) {
  decision_for(domain).role = ClearRole::kExporter;
  decision_for(domain).role_taken = now;
}

void ClearPolicy::saw_fall(ClearDomain domain, PortKey port, PortKey peer, Instant previous_read,
                           Instant now) {
  // A clear of our own may have come after the last save.
  if (previous_read >= restarted_) open_falls_.push_back({domain, port, peer, previous_read, now});
}

bool ClearPolicy::is_explained(const Fall& fall) const {
  return std::ranges::any_of(std::array{fall.port, fall.peer}, [&](PortKey end) {
    const auto reset = resets_.find(end);
    return reset != resets_.end() && reset->second >= fall.previous_read;
  });
}

void ClearPolicy::begin_sweep(Instant now) {
  // A replica has had the time to take over.
  const bool was_away =
      last_active_ && now - *last_active_ > options_.clear_grace + options_.sweep_interval;
  const Duration tenure = kRenewalAfter + kGracesForRenewal * options_.clear_grace;
  for (Decision& decision : decisions_) {
    if (decision.role == ClearRole::kExporter && (was_away || now - decision.role_taken > tenure)) {
      decision.role = ClearRole::kUndecided;
    }
  }
}

void ClearPolicy::end_sweep(Instant started, Instant now) {
  last_active_ = now;
  std::erase_if(open_falls_, [&](const Fall& fall) {
    if (is_explained(fall)) return true;
    if (fall.seen >= started) return false;
    Decision& decision = decision_for(fall.domain);
    // Two replicas that step back together must not come forward together again.
    if (decision.role == ClearRole::kExporter) draw_jitter(decision);
    decision.role = ClearRole::kOther;
    decision.last_foreign_clear = std::max(decision.last_foreign_clear, fall.seen);
    return true;
  });
  // A host can stay away for long, and its registers are only read again once it is back.
  std::erase_if(resets_,
                [&](const auto& reset) { return now - reset.second > options_.retention; });
}

void ClearPolicy::encode(MessageWriter& out, Instant now) const {
  for (std::size_t domain = 0; domain < kClearDomains; ++domain) {
    const Decision& decision = decisions_[domain];
    if (decision.role == ClearRole::kUndecided) continue;
    const Duration held =
        decision.role == ClearRole::kExporter ? now - decision.role_taken : Duration();
    MessageWriter(out, 1).numbers(domain / kNodeTypes, domain % kNodeTypes, decision.role,
                                  to_millis(held));
  }
}

void ClearPolicy::decode(const Message& in, Instant saved, Instant now) {
  in.for_each(1, [&](const Message& entry) {
    if (entry.number(1) >= kClearScopeNames.size() || entry.number(2) >= kNodeTypes) return;
    Decision& decision = decisions_[entry.number(1) * kNodeTypes + entry.number(2)];
    decision.role = entry.enumerator(3, ClearRole::kOther);
    decision.role_taken = saved - std::chrono::milliseconds(entry.number(4, kLatestUnixMillis));
  });
  last_active_ = saved;
  restarted_ = now;
}

}  // namespace ibfabric
