#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "collectors/counting/counter_table.h"
#include "collectors/counting/running_total.h"
#include "collectors/fabric_snapshot.h"
#include "collectors/reading/counter_source.h"
#include "fabric/message.h"
#include "fabric/topology/topology.h"

namespace ibfabric {

// One counter of one port. Its two registers are not read at the same moment, so each keeps its
// own total, and the larger is served.
struct Account {
  RunningTotal narrow;
  RunningTotal wide;
  std::uint64_t served = 0;  // The total at the last publication.
  CounterId counter = 0;
  // The 64-bit register does not count what the narrow one does.
  bool twin_dead = false;
  // The narrow register was full at two readings running.
  bool narrow_stuck = false;
  bool narrow_rose = false;  // At its last reading.
  bool twin_quiet = false;   // It has stood still since before the last narrow reading.
  bool wide_garbage = false;
  // `last` may be false, so a fall from it proves no clear.
  bool narrow_suspect = false;
  bool wide_suspect = false;

  std::uint64_t total() const { return std::max(narrow.total, wide.total); }
};

struct BankReading {
  Bank bank = Bank::kPortCounters;
  Mad mad;
  Instant time;
};

// How far a reading has to be checked before it counts, in rising order.
enum class Doubt : std::uint8_t {
  kNone,
  kIdentity,       // The agent refused: it may be another node's.
  kValue,          // A baseline, errors, or a register that has just filled: read it again too.
  kDiscontinuity,  // A fall or an impossible rise: no earlier identity check will do.
};

// How a reading compares with the one just before it.
enum class Agreement : std::uint8_t { kContradicts, kErrorsRose, kSameErrors };

// Errors are counted only within a second of an identity check, so they are safer than traffic.
enum class Withdraw : std::uint8_t { kTraffic, kAll };

struct RegisterChange {
  CounterId counter = 0;
  std::uint64_t previous = 0;
  std::uint64_t step = 0;      // What the register counted.
  std::uint64_t increase = 0;  // What that added to the served total.
  bool fell = false;
  bool implausible = false;
  bool is_wide = false;
};

// Kept only for the few registers that have been cleared, or held errors at first.
struct RegisterPast {
  CounterId counter = 0;
  std::uint64_t found = 0;
  std::array<std::uint64_t, kClearerNames.size()> by{};
  Instant last_while_full = Instant::min();
};

// When totals were read, as Prometheus is told. A time is never reused for another value.
struct ReadStamps {
  UnixMillis any = 0;
  UnixMillis traffic = 0;
  UnixMillis wait = 0;
  UnixMillis lanes = 0;  // Of the optional banks that have stamped counters.
  UnixMillis first = 0;  // When the totals began.
};

// What the counters and banks that a state file lists are in this release, where it has them.
struct SavedNames {
  static void encode(MessageWriter& out);
  explicit SavedNames(const Message& in);

  std::vector<std::optional<CounterId>> counters;
  std::vector<std::optional<Bank>> banks;
};

// The totals of one port, and the rules by which readings add to them.
class PortLedger {
 public:
  // Registers whose meaning this changes start again from a baseline.
  void set_features(Features features);
  Features features() const { return features_; }

  Doubt assess(const BankReading& reading, const LinkStatus& link,
               const CounterSet& just_cleared) const;
  Agreement compare(const BankReading& first, const BankReading& second,
                    const LinkStatus& link) const;
  // `beside_narrow`: PortCounters was read just before. Lists the registers that moved.
  void record(const BankReading& reading, const LinkStatus& link, bool beside_narrow,
              std::vector<RegisterChange>& changes);
  void record(const ForeignTotals& totals, const LinkStatus& link,
              std::vector<RegisterChange>& changes);
  void stamp(Bank bank, UnixMillis wall_time, UnixMillis sample_time);
  // The readings since the last publication may have come from another device.
  void withdraw_unserved(Withdraw which);
  // Returns whether these are the first totals that it serves.
  bool mark_served();
  void count_clear(const RegisterChange& fall, Clearer clearer, Instant now);

  bool has_baseline(Bank bank) const { return (baselined_ & bit_of(bank)) != 0; }
  Instant read_time(Bank bank) const;
  const ReadStamps& stamps() const { return stamps_; }
  CounterSet counters() const;
  // Counters that are zero in every respect have none.
  const std::vector<Account>& accounts() const { return accounts_; }
  const Account* find(CounterId counter) const;
  const std::vector<RegisterPast>& clears() const { return extras().clears; }
  // How many events the counters that a bank explains have had. Nothing if they have always been 0.
  std::optional<std::uint64_t> events_explained_by(Bank bank) const;
  // Whether the narrow register is all that counts this.
  bool depends_on_narrow(const Account& account) const;
  bool is_saturated(const Account& account) const;
  bool has_dead_twin() const { return std::ranges::any_of(accounts_, &Account::twin_dead); }

  void encode(MessageWriter& out, const Moment& time) const;
  static PortLedger decode(const Message& in, const Moment& time, const SavedNames& names);

  // Banks with a read in flight. Two at once could arrive out of order and look like a clear.
  BankSet busy = 0;
  std::uint16_t visitors = 0;  // Tasks that hold a reference to it.

 private:
  static constexpr std::size_t kMainBankCount = std::popcount(kMainBanks);

  // What most ports never need, and so do not pay memory for.
  struct Extras {
    std::array<Instant, kBankCount - kMainBankCount> read_at{};  // Of the optional banks.
    std::vector<RegisterPast> clears;
    std::uint32_t foreign_counters = 0;
    std::uint64_t foreign_epoch = 0;
  };

  const Extras& extras() const;
  Extras& own_extras();
  void set_read_time(Bank bank, Instant time);
  Account& find_or_add(CounterId counter);
  void restart(BankSet banks);
  RegisterPast& past_of(CounterId counter);
  void note_found(CounterId counter, std::uint64_t raw);
  void credit_baseline(Bank bank);
  void record_twin_health(Account& account, bool rose, bool is_baseline, bool beside_narrow) const;

  Features features_ = 0;
  BankSet baselined_ = 0;
  BankSet served_baselines_ = 0;
  bool has_served_ = false;
  std::array<Instant, kMainBankCount> read_at_{};
  ReadStamps stamps_;
  std::vector<Account> accounts_;  // In order of counter.
  std::unique_ptr<Extras> extras_;
};

}  // namespace ibfabric
