#include "collectors/reading/port_reader.h"

#include <array>
#include <bit>

#include "collectors/reading/consequences.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr BitField kPortSelect = at_byte(1, 8);
constexpr BitField kCounterSelect = at_byte(2, 16);
constexpr BitField kCounterSelect2 = at_byte(18, 8);  // Of PortCounters alone.
constexpr int kMostRereads = 4;
// With more in one sweep, a switch counts as silent and forfeits the rest.
constexpr int kMostPortTimeouts = 2;
// Errors often rise on many ports of a switch at once, and one check serves them all.
constexpr Duration kIdentityLifetime = 1s;

class BankLock {
 public:
  BankLock(PortLedger& ledger, BankSet banks) : ledger_(ledger), banks_(banks) {
    ledger_.busy |= banks_;
  }
  BankLock(const BankLock&) = delete;
  BankLock& operator=(const BankLock&) = delete;
  ~BankLock() { ledger_.busy &= static_cast<BankSet>(~banks_); }

 private:
  PortLedger& ledger_;
  BankSet banks_;
};

Bank first_bank(BankSet banks) { return static_cast<Bank>(std::countr_zero(banks)); }

BankSet without_first(BankSet banks) { return static_cast<BankSet>(banks & (banks - 1U)); }

Mad make_clear(Bank bank, PortNumber port, const CounterSet& counters) {
  std::uint32_t select = 0;
  for (const CounterId id : counters_in(bank)) {
    if (counters[id]) select |= 1U << counter_table()[id].narrow.select;
  }
  Mad mad = Mad::performance(Method::kSet, attribute_of(bank), port);
  mad.set(kCounterSelect, select);
  if (bank == Bank::kPortCounters) mad.set(kCounterSelect2, select >> 16);
  return mad;
}

}  // namespace

Task<Visit> PortReader::visit(Target target, BankSet banks) {
  if (!agents_.is_ready(target)) {
    const bool ready = co_await agents_.make_ready(target);
    if (!ready) co_return Visit::kAgentFailed;
  }
  // Twins share a lock, as their totals are compared.
  const BankSet locked = (banks & kMainBanks) != 0 ? banks | kMainBanks : banks;
  const auto is_free = [&] { return (state_.ledger[target.port].busy & locked) == 0; };
  co_await pipeline_.wait_for(is_free);
  PortLedger& ledger = state_.ledger[target.port];
  const BankLock lock(ledger, locked);

  Features layout = ledger.features() & feature::kFecLayouts;
  if ((banks & bit_of(Bank::kFec)) != 0) {
    const std::optional<Features> current = co_await agents_.read_fec_layout(target);
    if (!current) co_return Visit::kFailed;
    layout = *current;
    if (layout == 0) banks = 0;
  }
  const Agent& agent = state_.agents[target.agent];
  if (!agent.features) co_return Visit::kAgentFailed;
  ledger.set_features(*agent.features | layout);
  if ((*agent.features & feature::kWideTraffic) == 0) banks &= ~bit_of(Bank::kExtended);
  banks &= ~agent.unsupported;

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
  std::array<Fetched, 3> fetched;
  Doubt doubt = Doubt::kNone;
  Visit outcome = Visit::kRead;
  for (Fetched* next = fetched.data(); banks != 0 && outcome == Visit::kRead; ++next) {
    const Reply reply = co_await get(target, first_bank(banks));
    *next = interpret(target, ledger, first_bank(banks), reply, just_cleared);
    if (next->doubt >= Doubt::kValue) *next = co_await confirm(target, ledger, *next, just_cleared);
    outcome = next->visit;
    doubt = std::max(doubt, next->doubt);
    banks = without_first(banks);
  }
  // The LID may have come into doubt while the replies were on their way.
  if (!agents_.is_ready(target)) doubt = std::max(doubt, Doubt::kIdentity);
  if (doubt != Doubt::kNone && outcome != Visit::kAgentFailed) {
    const Duration lifetime = doubt == Doubt::kDiscontinuity ? 0s : kIdentityLifetime;
    const bool verified = co_await agents_.verify(target, pipeline_.now() - lifetime);
    if (!verified) co_return Visit::kAgentFailed;
  }
  if (outcome != Visit::kRead) co_return outcome;
  bool beside_narrow = false;
  for (const Fetched& each : fetched) {
    if (!each.reading) continue;
    record(target, ledger, *each.reading, beside_narrow);
    beside_narrow = each.reading->bank == Bank::kPortCounters;
  }
  co_return Visit::kRead;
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
      state_.discard(Discard::kUnconfirmed);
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
  return target.ask(pipeline_,
                    Mad::performance(Method::kGet, attribute_of(bank), target.port.port));
}

PortReader::Fetched PortReader::interpret(const Target& target, const PortLedger& ledger, Bank bank,
                                          const Reply& reply, const CounterSet& just_cleared) {
  const bool is_main = (bit_of(bank) & kMainBanks) != 0;
  const std::uint64_t echoed_port = reply.mad.get(kPortSelect);
  // The mlx5 driver echoes no port, and answers every optional attribute with PortCounters.
  const bool answered = reply.ok() && (echoed_port == target.port.port ||
                                       (is_main && echoed_port == 0 && !target.shares_lid));
  Agent& agent = state_.agents[target.agent];
  if (answered) {
    agents_.note_answer(target);
    agent.answered |= bit_of(bank);
    if (bank == Bank::kExtended) agent.wide_refused_since.reset();
    const BankReading reading{bank, reply.mad, pipeline_.now()};
    return {Visit::kRead, reading, ledger.assess(reading, target.link, just_cleared)};
  }
  if (reply.ok() || reply.outcome == Outcome::kRejected || reply.outcome == Outcome::kUnsupported) {
    agents_.note_answer(target);
    if (bank == Bank::kExtended && reply.outcome == Outcome::kUnsupported) {
      if (!agent.wide_refused_since) agent.wide_refused_since = pipeline_.now();
      agent.features_due = pipeline_.now();
    } else if (is_main || (agent.answered & bit_of(bank)) != 0 || ledger.has_baseline(bank)) {
      return {.visit = Visit::kFailed, .doubt = Doubt::kIdentity};
    } else {
      agent.note_unsupported(bit_of(bank), pipeline_.now());
    }
    return {.doubt = Doubt::kIdentity};
  }
  if (reply.outcome == Outcome::kTimeout && is_main) {
    // It may be this port alone. The next one starts with ClassPortInfo, which tells.
    if (target.agent.port == 0 && ++agent.port_timeouts <= kMostPortTimeouts) {
      agent.forget_answers();
      return {Visit::kFailed};
    }
    agents_.note_timeout(target);
  } else if (reply.outcome == Outcome::kTimeout && (agent.answered & bit_of(bank)) == 0) {
    // If the whole agent hangs, the sweep finds out, and this is forgotten.
    agent.note_unsupported(agent.ignored_once & bit_of(bank), pipeline_.now());
    agent.ignored_once |= bit_of(bank);
    return {};
  }
  const bool port_alone = reply.outcome == Outcome::kBusy || reply.outcome == Outcome::kMalformed;
  return {port_alone ? Visit::kFailed : Visit::kAgentFailed};
}

void PortReader::record(const Target& target, PortLedger& ledger, const BankReading& reading,
                        bool beside_narrow) {
  const Bank bank = reading.bank;
  std::optional<Instant> previous;
  if (ledger.has_baseline(bank)) previous = ledger.read_time(bank);
  const Instant now = pipeline_.now();
  const UnixMillis wall = pipeline_.wall_time();
  const auto age = [&](Instant time) { return to_millis(now - time); };
  changes_.clear();
  ledger.record(reading, target.link, beside_narrow, changes_);
  ledger.stamp(bank, wall - age(reading.time),
               state_.sample_clock.time(now, wall) - age(reading.time));
  Agent& agent = state_.agents[target.agent];
  agent.has_unserved_readings = true;

  draw_consequences(target, changes_, wall - age(previous.value_or(reading.time)),
                    wall - age(reading.time), state_, links_);
  if (shows_reset(bank, changes_)) policy_.saw_reset(target.port, reading.time);
  static const CounterId link_downed = counter_named("link_downed");
  if (const Account* drops = ledger.find(link_downed); drops && ledger.is_saturated(*drops)) {
    links_.note_uncounted_drops(target.port);
  }
  watch_.observe(target, ledger, bank, previous, changes_);
}

// Events between the last Get and the Set are lost, so the identity check goes before both. The
// Set's reply is not relied on: a second Get shows what it did, even if no reply comes.
Task<> PortReader::clear(Target target, PortLedger& ledger, Bank bank) {
  if (target.priority == Priority::kSweep) target.priority = Priority::kUrgent;
  const auto banks = static_cast<BankSet>(bit_of(bank));
  const bool verified = co_await agents_.verify(target, pipeline_.now());
  if (!verified) co_return;
  const Visit before = co_await read(target, ledger, banks);
  const CounterSet counters = watch_.due_for_clearing(target, ledger, bank);
  if (before != Visit::kRead || counters.none()) co_return;

  watch_.expect_clear(target.port, counters, pipeline_.now());
  const Mad request = make_clear(bank, target.port.port, counters);
  const Reply reply = co_await target.ask(pipeline_, request);
  co_await read(target, ledger, banks, reply.ok() ? counters : CounterSet());
}

}  // namespace ibfabric
