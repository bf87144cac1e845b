#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "collectors/registry.h"
#include "fabric/mad/mad.h"
#include "fabric/subnet/attribute.h"

namespace ibfabric {

// The registers that one performance attribute returns. Each has a BankRow.
enum class Bank : std::uint8_t {
  kPortCounters,
  kExtended,
  kReceiveDetails,
  kDiscardDetails,
  kFec,
  kVlWait,
  kTransmitBySl,
  kReceiveBySl,
  kEnd,
};
inline constexpr auto kBankCount = static_cast<std::size_t>(Bank::kEnd);

using BankSet = std::uint32_t;
static_assert(kBankCount <= 8 * sizeof(BankSet));
// These two are read in every sweep, and the others in their collectors' rounds.
inline constexpr BankSet kMainBanks = bit_of(Bank::kPortCounters) | bit_of(Bank::kExtended);

struct BankRow {
  Attribute attribute;   // Its name is also the bank's in saved state.
  bool is_wide = false;  // Its registers are the 64-bit ones of their counters.
  // The counters whose causes it breaks down. If there are any, it is read only where they have
  // risen.
  std::array<std::string_view, 2> explains{};
};
const BankRow& row_of(Bank bank);

// What an agent has, from its ClassPortInfo, and what its port is set to.
using Features = std::uint16_t;
namespace feature {
inline constexpr Features kWideTraffic = 1 << 0;
inline constexpr Features kNarrowTraffic = 1 << 1;  // Exactly when kWideTraffic is absent.
inline constexpr Features kUnicastMulticast = 1 << 2;
inline constexpr Features kWideErrors = 1 << 3;
inline constexpr Features kTransmitWait = 1 << 4;
inline constexpr Features kQp1Dropped = 1 << 5;
inline constexpr Features kRsFecCounters = 1 << 6;
inline constexpr Features kRsFecLayout = 1 << 7;
inline constexpr Features kPlainFecLayout = 1 << 8;
inline constexpr Features kFecLayouts = kRsFecLayout | kPlainFecLayout;
// In place of all the others, for totals taken from another poller.
inline constexpr Features kForeignTotals = 1 << 9;
}  // namespace feature

struct WireField {
  Bank bank = Bank::kPortCounters;
  BitField bits;  // Of width 0 when the counter has no such register.
  // The bit that clears it: 0 to 15 in CounterSelect, 16 and up in CounterSelect2.
  std::int8_t select = kNoSelect;
  Features needs = 0;

  static constexpr std::int8_t kNoSelect = -1;
  constexpr bool exists_with(Features features) const {
    return bits.width != 0 && (features & needs) == needs;
  }
};

// Decides how fast a counter can rise, and whether its samples carry their read time.
enum class CounterKind : std::uint8_t {
  kWords,
  kPackets,
  kWaitTicks,
  kErrors,
  kLinkEvents,
  kCorrections,  // Routine on a healthy link, unlike errors.
};

struct CounterRow {
  std::string_view name;  // Between infiniband_port_ and _total.
  std::string_view help;
  CounterKind kind = CounterKind::kErrors;
  CollectorId collector = nullptr;
  WireField narrow;
  WireField wide;
  std::string_view sysfs_name;    // In ports/N/counters.
  std::string_view perfmgr_name;  // In the header of PerfMgr's machine-readable dump.
  // Consecutive rows of one name form a family, told apart by this label.
  std::string_view label_name;
  std::string_view label_value;

  constexpr std::uint64_t scale() const { return kind == CounterKind::kWords ? 4 : 1; }
  constexpr bool is_error() const {
    return kind == CounterKind::kErrors || kind == CounterKind::kLinkEvents;
  }
  constexpr bool is_stamped() const { return kind <= CounterKind::kWaitTicks; }
};

// A row's position.
using CounterId = std::uint8_t;
inline constexpr std::size_t kMaxCounters = 192;
using CounterSet = std::bitset<kMaxCounters>;

// The first kMainCounters rows are those of PortCounters and PortCountersExtended.
std::span<const CounterRow> counter_table();
inline constexpr std::size_t kMainCounters = 22;

// The first row of that name, which must exist.
CounterId counter_named(std::string_view name);

// The rows that have a register in `bank`.
std::span<const CounterId> counters_in(Bank bank);

// The banks that a collector's own rounds read.
BankSet optional_banks_of(CollectorId collector);
// Its name in labels and in saved state, which tells the members of a family apart.
const std::string& register_name(CounterId counter);

inline const WireField& field_in(const CounterRow& row, Bank bank) {
  return row_of(bank).is_wide ? row.wide : row.narrow;
}

Features decode_class_port_info(Payload payload);

}  // namespace ibfabric
