#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "collectors/clearing/clear_policy.h"
#include "collectors/counting/port_ledger.h"

namespace ibfabric {

// Follows the narrow registers that fill quickly or are nearly full: when each must be read
// again, and who it was that cleared it.
class RegisterWatch {
 public:
  RegisterWatch(const MonitorOptions& options, ClearPolicy& policy)
      : options_(options), policy_(policy) {}

  // After each reading of a bank is recorded. `previous_read` is unset for a baseline.
  void observe(const Target& target, PortLedger& ledger, Bank bank,
               std::optional<Instant> previous_read, std::span<const RegisterChange> changes);
  // The registers of `bank` to clear now.
  CounterSet due_for_clearing(const Target& target, const PortLedger& ledger, Bank bank) const;
  void expect_clear(PortKey port, const CounterSet& counters, Instant now);

  struct DueRead {
    PortKey port;
    CounterId counter;
  };
  // The earliest of the reads that are not on one of the `busy` nodes.
  std::optional<std::pair<Instant, DueRead>> next_due(std::span<const Guid> busy) const;
  // Its next reading puts it back on the schedule if need be.
  void take(const DueRead& read);

  void sweep_ended(Duration duration, const Topology& topology);
  const std::array<std::uint64_t, kClearerNames.size()>& clears() const { return clears_; }

 private:
  using Key = std::pair<PortKey, CounterId>;

  // A register that no other manager seems to clear is cleared once, to see whether it refills so
  // fast that another manager's clears could have gone unseen. If it does, that clear has harmed
  // nobody.
  enum class Trial : std::uint8_t { kNone, kDue, kCleared };

  struct Watched {
    double peak_rate = 0;  // Counts a second, fading.
    std::optional<Instant> due;
    std::optional<Instant> our_clear;           // When a Set went out whose effect is not yet seen.
    std::optional<Instant> rate_unknown_since;  // It was cleared when it had stuck.
    // While it is left alone, to see whether another manager clears it:
    std::optional<Instant> full_since;
    Duration longest_gap{};
    Trial trial = Trial::kNone;
    Instant unfit_until{};
    // Some agents refuse or ignore clears. The pause doubles with each one that has no effect.
    Duration clear_pause{};
    Instant last_clear{};
  };

  // Returns whether the fall was ours.
  bool attribute_fall(const Target& target, const RegisterChange& change, Instant previous_read,
                      Instant now);
  void follow(const Target& target, const Account& account, std::uint64_t step, Duration elapsed,
              Instant now);
  bool leave_alone(const Key& key, ClearDomain domain, Watched& watched, double room,
                   Duration elapsed, Instant now);
  void schedule(const Key& key, Watched& watched, std::optional<Instant> due);

  const MonitorOptions& options_;
  ClearPolicy& policy_;
  Duration last_sweep_duration_{};
  std::array<std::uint64_t, kClearerNames.size()> clears_{};
  std::map<Key, Watched> watched_;
  std::set<std::pair<Instant, Key>> schedule_;
  // By domain, the nearly full registers that are watched for another manager's clear.
  std::array<std::map<Key, Instant>, kClearDomains> left_alone_;
};

}  // namespace ibfabric
