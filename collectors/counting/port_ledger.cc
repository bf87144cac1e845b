#include "collectors/counting/port_ledger.h"

#include <utility>

#include "collectors/counting/rise_limit.h"
#include "collectors/sample_clock.h"

namespace ibfabric {
namespace {

// Read times this close may be out of order with no step of the clock: a dump has whole seconds.
constexpr UnixMillis kStampSlack = 2000;

const Account kBlankAccount;

// Calls `visit(counter, row, raw)` for each register that a port with `features` has.
template <class Visit>
void for_each_register(const BankReading& reading, Features features, Visit visit) {
  const auto table = counter_table();
  const bool is_wide = row_of(reading.bank).is_wide;
  for (const CounterId counter : counters_in(reading.bank)) {
    const WireField& field = is_wide ? table[counter].wide : table[counter].narrow;
    if (field.exists_with(features)) visit(counter, table[counter], reading.mad.get(field.bits));
  }
}

// All ones is also what a failed read of the hardware looks like.
bool has_filled(const CounterRow& row, Bank bank, std::uint64_t before, std::uint64_t raw) {
  return raw != before && raw == field_in(row, bank).bits.highest();
}

void advance_stamp(UnixMillis& stamp, UnixMillis now) {
  stamp = now < stamp - kStampSlack ? now : std::max(stamp + 1, now);
}

RegisterChange count_reading(RunningTotal& reg, bool& suspect, std::uint64_t raw, CounterKind kind,
                             const RiseLimit& limit) {
  RegisterChange change{.previous = reg.last, .step = reg.step_to(raw), .fell = raw < reg.last};
  change.implausible = !limit.allows(kind, change.step);
  if (change.implausible || (change.fell && suspect)) change.step = 0;
  if (change.implausible || change.fell) suspect = change.implausible;
  reg.advance(raw, change.step);
  return change;
}

}  // namespace

const PortLedger::Extras& PortLedger::extras() const {
  static const Extras none;
  return extras_ ? *extras_ : none;
}

PortLedger::Extras& PortLedger::own_extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

Instant PortLedger::read_time(Bank bank) const {
  const auto index = static_cast<std::size_t>(bank);
  return index < kMainBankCount ? read_at_[index] : extras().read_at[index - kMainBankCount];
}

void PortLedger::set_read_time(Bank bank, Instant time) {
  const auto index = static_cast<std::size_t>(bank);
  (index < kMainBankCount ? read_at_[index] : own_extras().read_at[index - kMainBankCount]) = time;
}

void PortLedger::set_features(Features features) {
  const Features changed = features ^ std::exchange(features_, features);
  if ((changed & ~feature::kFecLayouts) != 0) {
    restart(~0U);
  } else if (changed != 0) {
    restart(bit_of(Bank::kFec));
  }
}

void PortLedger::restart(BankSet banks) {
  baselined_ &= ~banks;
  served_baselines_ &= baselined_;
  if ((banks & kMainBanks) == 0) return;
  // Whichever register counts from now on carries on from the served total.
  for (Account& account : accounts_) {
    account = {{0, account.total()}, {0, account.total()}, account.served, account.counter};
  }
}

Doubt PortLedger::assess(const BankReading& reading, const LinkStatus& link,
                         const CounterSet& just_cleared) const {
  if (!has_baseline(reading.bank)) return Doubt::kValue;
  const RiseLimit limit(link, reading.time - read_time(reading.bank));
  const bool is_wide = row_of(reading.bank).is_wide;
  Doubt doubt = Doubt::kNone;
  for_each_register(reading, features_, [&](CounterId id, const CounterRow& row, auto raw) {
    const Account* found = find(id);
    const Account& account = found != nullptr ? *found : kBlankAccount;
    const RunningTotal& reg = is_wide ? account.wide : account.narrow;
    const bool garbage = is_garbage(row, raw);
    if (is_wide && garbage != account.wide_garbage) doubt = Doubt::kDiscontinuity;
    if (garbage || raw == reg.last) return;
    if ((raw < reg.last && !just_cleared[id]) || !limit.allows(row.kind, reg.step_to(raw))) {
      doubt = Doubt::kDiscontinuity;
    } else if (!row.is_stamped() || has_filled(row, reading.bank, reg.last, raw)) {
      doubt = std::max(doubt, Doubt::kValue);
    }
  });
  return doubt;
}

Agreement PortLedger::compare(const BankReading& first, const BankReading& second,
                              const LinkStatus& link) const {
  const RiseLimit limit(link, second.time - first.time);
  Agreement agreement = Agreement::kSameErrors;
  for_each_register(second, features_, [&](CounterId, const CounterRow& row, auto raw) {
    const std::uint64_t before = first.mad.get(field_in(row, first.bank).bits);
    if (raw == before || (is_garbage(row, before) && is_garbage(row, raw))) return;
    if (raw < before || !limit.allows(row.kind, raw - before) ||
        has_filled(row, second.bank, before, raw)) {
      agreement = Agreement::kContradicts;
    } else if (!row.is_stamped()) {
      agreement = std::min(agreement, Agreement::kErrorsRose);
    }
  });
  return agreement;
}

void PortLedger::record(const BankReading& reading, const LinkStatus& link, bool beside_narrow,
                        std::vector<RegisterChange>& changes) {
  const RiseLimit limit(link, reading.time - read_time(reading.bank));
  const bool is_wide = row_of(reading.bank).is_wide;
  const bool is_baseline = !has_baseline(reading.bank);
  for_each_register(reading, features_, [&](CounterId id, const CounterRow& row, auto raw) {
    if (raw == 0 && find(id) == nullptr) return;
    Account& account = find_or_add(id);
    RunningTotal& reg = is_wide ? account.wide : account.narrow;
    bool& suspect = is_wide ? account.wide_suspect : account.narrow_suspect;
    const std::uint64_t served = account.total();
    const bool garbage = is_garbage(row, raw);
    const bool was_garbage = is_wide && std::exchange(account.wide_garbage, garbage);
    if (!is_wide) account.narrow_stuck = raw == reg.last && raw == row.narrow.bits.highest();

    RegisterChange change;
    if (garbage) {
      change.implausible = !was_garbage;
    } else if (is_baseline || was_garbage) {
      reg.rebase(raw);
      suspect = false;
      note_found(id, raw);
    } else if (raw != reg.last) {
      change = count_reading(reg, suspect, raw, row.kind, limit);
    }
    if (is_wide) {
      record_twin_health(account, change.step != 0, is_baseline || was_garbage, beside_narrow);
    } else {
      account.narrow_rose = change.step != 0;
    }
    change.counter = id;
    change.is_wide = is_wide;
    change.increase = account.total() - served;
    if (change.step != 0 || change.fell || change.implausible) changes.push_back(change);
  });
  if (is_baseline) credit_baseline(reading.bank);
  baselined_ |= bit_of(reading.bank);
  set_read_time(reading.bank, reading.time);
}

void PortLedger::record_twin_health(Account& account, bool rose, bool is_baseline,
                                    bool beside_narrow) const {
  const CounterRow& row = counter_table()[account.counter];
  if (!row.narrow.exists_with(features_)) return;
  const RunningTotal& wide = account.wide;
  RunningTotal& narrow = account.narrow;
  if (rose) {
    account.twin_dead = account.twin_quiet = false;
  } else if (account.wide_garbage || beside_narrow) {
    // Beside a full narrow register, only a clear can tell a frozen twin from a quiet link.
    const bool never_moved = !is_baseline && row.is_error() && account.total() == 0;
    const bool hides_errors =
        narrow.last == row.narrow.bits.highest() && (wide.last == narrow.last || never_moved);
    account.twin_dead |= account.wide_garbage || wide.last < narrow.last || hides_errors ||
                         (account.narrow_rose && narrow.total > wide.total);
    // By its second reading since the twin last moved, the narrow register holds all that the twin
    // has counted, so its total can catch up without counting anything twice.
    if (beside_narrow && std::exchange(account.twin_quiet, true)) {
      account.twin_dead |= account.narrow_rose;
      narrow.total = account.total();
    }
  }
  // The register that still counts must not have to catch up with the one that has stopped.
  if (account.narrow_stuck) account.wide.total = account.total();
}

void PortLedger::record(const ForeignTotals& totals, const LinkStatus& link,
                        std::vector<RegisterChange>& changes) {
  set_features(feature::kForeignTotals);
  std::uint32_t& known = own_extras().foreign_counters;
  const bool new_epoch = std::exchange(own_extras().foreign_epoch, totals.epoch) != totals.epoch;
  const bool continues =
      has_baseline(Bank::kExtended) && (!new_epoch || totals.epoch_starts_at_zero);
  const auto table = counter_table();
  std::uint32_t present = 0;
  const ReadStamps before = stamps_;
  // After the other poller's clock has stepped back, traffic has no time that it could be stamped
  // with, up to and including the first reading that is later than the last stamp.
  const UnixMillis newest = std::max(totals.read_time, totals.wait_read_time);
  const UnixMillis behind = std::max(before.traffic, before.wait) - std::min(newest, before.any);
  const bool untimely = behind > kStampSlack && behind < to_millis(kFurthestAcceptedFuture);
  bool traffic_moved = totals.read_time > before.traffic;
  bool wait_moved = totals.wait_read_time > before.wait;
  for (CounterId id = 0; id < kMainCounters; ++id) {
    if (!totals.counters[id]) continue;
    present |= 1U << id;
    const std::uint64_t raw = totals.values[id];
    if (raw == 0 && find(id) == nullptr) continue;
    RunningTotal& reg = find_or_add(id).wide;
    if (new_epoch) reg.rebase(0);
    note_found(id, raw);
    if (!continues || raw <= reg.last || (!new_epoch && (known >> id & 1U) == 0) ||
        (untimely && table[id].is_stamped())) {
      reg.rebase(raw);
      continue;
    }
    // PerfMgr takes a busy reply for a clear, and then counts the whole register again.
    const bool is_traffic = table[id].collector == &kExtendedCountersCollector;
    const std::chrono::milliseconds elapsed(is_traffic ? totals.read_time - before.traffic
                                                       : totals.wait_read_time - before.wait);
    bool suspect = false;
    RegisterChange change = count_reading(reg, suspect, raw, table[id].kind, {link, elapsed});
    change.counter = id;
    change.increase = change.step;
    changes.push_back(change);
    if (!untimely) (is_traffic ? traffic_moved : wait_moved) = true;
  }
  known = new_epoch ? present : known | present;
  baselined_ |= bit_of(Bank::kExtended);
  if (traffic_moved) advance_stamp(stamps_.traffic, totals.read_time);
  if (wait_moved) advance_stamp(stamps_.wait, totals.wait_read_time);
  stamps_.any = newest;
  if (stamps_.first == 0) stamps_.first = stamps_.any;
}

void PortLedger::stamp(Bank bank, UnixMillis wall_time, UnixMillis sample_time) {
  const auto has = [&](Features feature) { return (features_ & feature) != 0; };
  if (bank == Bank::kExtended || (bank == Bank::kPortCounters && has(feature::kNarrowTraffic))) {
    advance_stamp(stamps_.traffic, sample_time);
  }
  if (bank == Bank::kPortCounters || (bank == Bank::kExtended && has(feature::kWideErrors))) {
    advance_stamp(stamps_.wait, sample_time);
  }
  if ((bit_of(bank) & kMainBanks) == 0 && counter_table()[counters_in(bank).front()].is_stamped()) {
    advance_stamp(stamps_.lanes, sample_time);
  }
  stamps_.any = wall_time;
  if (stamps_.first == 0) stamps_.first = wall_time;
}

std::optional<std::uint64_t> PortLedger::events_explained_by(Bank bank) const {
  std::optional<std::uint64_t> events;
  for (const Account& account : accounts_) {
    if (std::ranges::count(row_of(bank).explains, counter_table()[account.counter].name) != 0) {
      events = events.value_or(0) + account.total();
    }
  }
  return events;
}

// Causes are first read after the errors that they explain. That reading is news, and not only a
// baseline, if it adds up to exactly those errors.
void PortLedger::credit_baseline(Bank bank) {
  const std::optional<std::uint64_t> known_events = events_explained_by(bank);
  if (!known_events) return;
  const auto in_bank = [&](const Account& account) {
    return counter_table()[account.counter].narrow.bank == bank;
  };
  std::uint64_t sum = 0;
  for (const Account& account : accounts_) {
    if (!in_bank(account)) continue;
    if (is_saturated(account)) return;
    sum += account.narrow.last;
  }
  if (sum != known_events) return;
  for (Account& account : accounts_) {
    if (in_bank(account) && account.total() == 0) account.narrow.total = account.narrow.last;
  }
}

void PortLedger::withdraw_unserved(Withdraw which) {
  if (which == Withdraw::kAll) baselined_ = served_baselines_;
  if (which == Withdraw::kAll && !has_served_ && extras_) extras_->clears.clear();
  for (Account& account : accounts_) {
    if (which != Withdraw::kAll && !counter_table()[account.counter].is_stamped()) continue;
    account.narrow.total = std::min(account.narrow.total, account.served);
    account.wide.total = std::min(account.wide.total, account.served);
    account.narrow_suspect = account.wide_suspect = true;
  }
}

bool PortLedger::mark_served() {
  served_baselines_ = baselined_;
  for (Account& account : accounts_) account.served = account.total();
  return stamps_.first != 0 && !std::exchange(has_served_, true);
}

RegisterPast& PortLedger::past_of(CounterId counter) {
  std::vector<RegisterPast>& all = own_extras().clears;
  const auto past = std::ranges::lower_bound(all, counter, {}, &RegisterPast::counter);
  return past != all.end() && past->counter == counter ? *past : *all.insert(past, {counter});
}

void PortLedger::note_found(CounterId counter, std::uint64_t raw) {
  if (has_served_ || raw == 0 || counter >= kMainCounters || !counter_table()[counter].is_error())
    return;
  past_of(counter).found = std::max(past_of(counter).found, raw);
}

void PortLedger::count_clear(const RegisterChange& fall, Clearer clearer, Instant now) {
  const CounterId counter = fall.counter;
  RegisterPast* count = &past_of(counter);
  ++count->by[static_cast<std::size_t>(clearer)];
  if (fall.previous == counter_table()[counter].narrow.bits.highest() &&
      depends_on_narrow(*find(counter))) {
    count->last_while_full = now;
  }
}

CounterSet PortLedger::counters() const {
  if (features_ == feature::kForeignTotals) return {extras().foreign_counters};
  CounterSet set;
  const auto table = counter_table();
  for (std::size_t index = 0; index < kBankCount; ++index) {
    const auto bank = static_cast<Bank>(index);
    if (!has_baseline(bank)) continue;
    for (const CounterId id : counters_in(bank)) {
      if (field_in(table[id], bank).exists_with(features_)) set[id] = true;
    }
  }
  return set;
}

const Account* PortLedger::find(CounterId counter) const {
  for (const Account& account : accounts_) {
    if (account.counter >= counter) return account.counter == counter ? &account : nullptr;
  }
  return nullptr;
}

Account& PortLedger::find_or_add(CounterId counter) {
  if (const Account* found = find(counter)) return accounts_[found - accounts_.data()];
  // Doubling would waste a third of the exporter's memory.
  accounts_.reserve(accounts_.size() + 1);
  return *accounts_.insert(std::ranges::lower_bound(accounts_, counter, {}, &Account::counter),
                           {.counter = counter});
}

bool PortLedger::depends_on_narrow(const Account& account) const {
  const CounterRow& row = counter_table()[account.counter];
  return features_ != feature::kForeignTotals && row.narrow.exists_with(features_) &&
         (account.twin_dead || !row.wide.exists_with(features_));
}

bool PortLedger::is_saturated(const Account& account) const {
  if (!depends_on_narrow(account)) return account.wide_garbage;
  return account.narrow.last == counter_table()[account.counter].narrow.bits.highest();
}

}  // namespace ibfabric
