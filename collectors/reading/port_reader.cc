#include "collectors/reading/port_reader.h"

#include <algorithm>
#include <array>
#include <bit>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr BitField kPortSelect = at_byte(1, 8);
constexpr BitField kCounterSelect = at_byte(2, 16);
constexpr BitField kCounterSelect2 = at_byte(18, 8);  // Of PortCounters alone.
constexpr int kMostRereads = 4;
// Readings are recorded together, once the identity holds for all of them.
constexpr std::size_t kMostBanksAtOnce = 3;
// Errors often rise on many ports of a switch at once, and one check serves them all.
constexpr Duration kIdentityLifetime = 1s;

// Keeps the ledger alive, and once locked, keeps other visits off the banks.
class BankLock {
 public:
  explicit BankLock(PortLedger& ledger) : ledger_(ledger) { ++ledger_.visitors; }
  BankLock(const BankLock&) = delete;
  BankLock& operator=(const BankLock&) = delete;
  ~BankLock() {
    ledger_.busy &= ~banks_;
    --ledger_.visitors;
  }

  void lock(BankSet banks) { ledger_.busy |= banks_ = banks; }

 private:
  PortLedger& ledger_;
  BankSet banks_ = 0;
};

Bank first_bank(BankSet banks) { return static_cast<Bank>(std::countr_zero(banks)); }

BankSet without_first(BankSet banks) { return banks & (banks - 1U); }

// No manager has a reason to clear a 64-bit traffic register.
bool shows_restart(Bank bank, std::span<const RegisterChange> changes) {
  return row_of(bank).is_wide && std::ranges::any_of(changes, [](const RegisterChange& change) {
           return change.fell && counter_table()[change.counter].kind == CounterKind::kWords;
         });
}

Mad make_clear(Bank bank, const Target& target, const CounterSet& counters) {
  std::uint32_t select = 0;
  for (const CounterId id : counters_in(bank)) {
    if (counters[id]) select |= 1U << counter_table()[id].narrow.select;
  }
  const Mad get = row_of(bank).attribute.request(target);
  Mad mad = Mad::performance(Method::kSet, static_cast<PerformanceAttribute>(get.attribute()),
                             target.port.port);
  mad.set(kCounterSelect, select);
  if (bank == Bank::kPortCounters) mad.set(kCounterSelect2, select >> 16);
  return mad;
}

}  // namespace

Task<Visit> PortReader::visit(const Target& target, PortLedger& ledger, BankSet banks) {
  // Twins share a lock, as their totals are compared.
  const BankSet locked = (banks & kMainBanks) != 0 ? banks | kMainBanks : banks;
  const auto is_free = [&] { return (ledger.busy & locked) == 0; };
  BankLock lock(ledger);
  if (!is_free()) co_await subnet_.pipeline().wait_for(is_free);
  lock.lock(locked);

  Features layout = ledger.features() & feature::kFecLayouts;
  if ((banks & bit_of(Bank::kFec)) != 0) {
    const std::optional<Features> current = co_await agents_.read_fec_layout(target);
    if (!current) co_return Visit::kFailed;
    layout = *current;
    if (layout == 0) banks = 0;
  }
  const std::optional<Features> features = agents_.up_to_date(target.agent).features.current();
  if (!features) co_return Visit::kAgentFailed;
  ledger.set_features(*features | layout);
  if ((*features & feature::kWideTraffic) == 0) banks &= ~bit_of(Bank::kExtended);

  const Visit outcome = co_await read(target, ledger, banks);
  if (outcome != Visit::kRead) co_return outcome;
  for (; banks != 0; banks = without_first(banks)) {
    if (watch_.due_for_clearing(target, ledger, first_bank(banks)).any()) {
      co_await clear(target, ledger, first_bank(banks));
    }
  }
  co_return outcome;
}

// Nothing is recorded unless the agent's identity holds, as a doubt in one bank taints the rest.
Task<Visit> PortReader::read(const Target& target, PortLedger& ledger, BankSet banks,
                             CounterSet just_cleared) {
  std::array<Fetched, kMostBanksAtOnce> fetched;
  Doubt doubt = Doubt::kNone;
  Visit outcome = Visit::kRead;
  for (Fetched* next = fetched.begin();
       next != fetched.end() && banks != 0 && outcome == Visit::kRead; ++next) {
    const Reply reply = co_await get(target, first_bank(banks));
    *next = interpret(target, ledger, first_bank(banks), reply, just_cleared);
    if (next->doubt >= Doubt::kValue) *next = co_await confirm(target, ledger, *next, just_cleared);
    outcome = next->visit;
    doubt = std::max(doubt, next->doubt);
    banks = without_first(banks);
  }
  // The LID may have come into doubt while the replies were on their way.
  if (!agents_.is_ready(target)) doubt = std::max(doubt, Doubt::kIdentity);
  if (doubt != Doubt::kNone && outcome <= Visit::kFailed) {
    const Duration lifetime = doubt == Doubt::kDiscontinuity ? 0s : kIdentityLifetime;
    const bool verified = co_await subnet_.verify(target, subnet_.now() - lifetime);
    if (!verified) co_return Visit::kAgentFailed;
  }
  if (outcome != Visit::kRead) co_return outcome;
  agents_.up_to_date(target.agent).has_unserved_readings = true;
  bool beside_narrow = false;
  for (const Fetched& each : fetched) {
    if (!each.reading) continue;
    record(target, ledger, *each.reading, beside_narrow);
    beside_narrow = each.reading->bank == Bank::kPortCounters;
  }
  if (banks == 0) co_return Visit::kRead;
  co_return co_await read(target, ledger, banks, just_cleared);
}

// Reads again until no single false reply can be behind the result: that takes two readings with
// the same errors, or on a link that is erring, the middle one of three that rise.
Task<PortReader::Fetched> PortReader::confirm(const Target& target, const PortLedger& ledger,
                                              Fetched previous, const CounterSet& just_cleared) {
  const Bank bank = previous.reading->bank;
  bool contradicted = false;
  bool has_lower_bound = false;
  for (int rereads = 0; rereads < kMostRereads; ++rereads) {
    const Reply reply = co_await get(target, bank);
    Fetched next = interpret(target, ledger, bank, reply, just_cleared);
    if (!next.reading) co_return next;
    const Agreement agreement = next.doubt == Doubt::kNone
                                    ? Agreement::kContradicts
                                    : ledger.compare(*previous.reading, *next.reading, target.link);
    if (agreement == Agreement::kContradicts) {
      totals_.count_discard(Discard::kUnconfirmed);
      contradicted = true;
    }
    if (agreement == Agreement::kErrorsRose && has_lower_bound) {
      next = previous;
    } else if (agreement != Agreement::kSameErrors && next.doubt != Doubt::kNone) {
      has_lower_bound = agreement == Agreement::kErrorsRose;
      previous = next;
      continue;
    }
    // A reply that was contradicted may have come from another node.
    if (contradicted) next.doubt = Doubt::kDiscontinuity;
    co_return next;
  }
  co_return Fetched{Visit::kFailed};
}

Pipeline::Exchange PortReader::get(const Target& target, Bank bank) {
  return subnet_.send(target, row_of(bank).attribute.request(target));
}

PortReader::Fetched PortReader::interpret(const Target& target, const PortLedger& ledger, Bank bank,
                                          const Reply& reply, const CounterSet& just_cleared) {
  const bool is_main = (bit_of(bank) & kMainBanks) != 0;
  const std::uint64_t echoed_port = reply.mad.get(kPortSelect);
  // The mlx5 driver echoes no port, and answers every optional attribute with PortCounters.
  const bool answered = reply.ok() && (echoed_port == target.port.port ||
                                       (is_main && echoed_port == 0 && !target.shares_lid));
  const bool refused = !answered && (reply.ok() || reply.outcome == Outcome::kRejected ||
                                     reply.outcome == Outcome::kUnsupported);
  if (answered || refused) subnet_.note_answer(target);
  const bool lacks_wide = bank == Bank::kExtended && reply.outcome == Outcome::kUnsupported;
  if (lacks_wide || (bank == Bank::kExtended && answered)) {
    agents_.up_to_date(target.agent).features.note_wide(answered, subnet_.now());
  }
  // An optional attribute that has never been read may be one that the agent lacks.
  const bool may_lack = !is_main && !ledger.has_baseline(bank);
  if (may_lack)
    subnet_.note_outcome(target, row_of(bank).attribute,
                         refused ? Outcome::kUnsupported : reply.outcome);

  if (answered) {
    const BankReading reading{bank, reply.mad, subnet_.now()};
    return {Visit::kRead, reading, ledger.assess(reading, target.link, just_cleared)};
  }
  if (refused)
    return {.visit = lacks_wide || may_lack ? Visit::kRead : Visit::kFailed,
            .doubt = Doubt::kIdentity};
  if (reply.outcome == Outcome::kTimeout && is_main) return {Visit::kTimedOut};
  if (reply.outcome == Outcome::kTimeout && may_lack) return {};
  const bool port_alone = reply.outcome == Outcome::kBusy || reply.outcome == Outcome::kMalformed;
  return {port_alone ? Visit::kFailed : Visit::kAgentFailed};
}

void PortReader::record(const Target& target, PortLedger& ledger, const BankReading& reading,
                        bool beside_narrow) {
  static const CounterId link_downed = counter_named("link_downed");
  const Bank bank = reading.bank;
  std::optional<Instant> previous;
  if (ledger.has_baseline(bank)) previous = ledger.read_time(bank);
  const std::span<const RegisterChange> changes =
      totals_.record(target, ledger, reading, beside_narrow, subnet_.moment());

  if (shows_link_change(target, changes)) subnet_.check_link(target.port);
  if (const Account* drops = ledger.find(link_downed);
      drops != nullptr && ledger.is_saturated(*drops)) {
    subnet_.note_uncounted_drops(target.port);
  }
  if (shows_drop(changes) || shows_restart(bank, changes))
    policy_.saw_reset(target.port, reading.time);
  watch_.observe(target, ledger, bank, previous, changes);
}

// Events between the last Get and the Set are lost, so the identity check goes before both. The
// Set's reply is not relied on: a second Get shows what it did, even if no reply comes.
Task<> PortReader::clear(Target target, PortLedger& ledger, Bank bank) {
  if (target.priority == Priority::kSweep) target.priority = Priority::kUrgent;
  const auto banks = bit_of(bank);
  const bool verified = co_await subnet_.verify(target, subnet_.now());
  if (!verified) co_return;
  const Visit before = co_await read(target, ledger, banks);
  const CounterSet counters = watch_.due_for_clearing(target, ledger, bank);
  if (before != Visit::kRead || counters.none()) co_return;

  watch_.expect_clear(target.port, counters, subnet_.now());
  const Mad request = make_clear(bank, target, counters);
  const Reply reply = co_await subnet_.send(target, request);
  co_await read(target, ledger, banks, reply.ok() ? counters : CounterSet());
}

}  // namespace ibfabric
