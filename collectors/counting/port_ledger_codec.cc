// The saved form of a PortLedger, as docs/state.proto describes it.

#include <algorithm>
#include <bit>

#include "collectors/counting/port_ledger.h"

namespace ibfabric {
namespace {

constexpr Tag kFirstStampTag = 6;
constexpr std::array kStampMembers = {&ReadStamps::any, &ReadStamps::traffic, &ReadStamps::wait,
                                      &ReadStamps::lanes, &ReadStamps::first};
// Lowest bit first.
constexpr std::array kAccountFlags = {&Account::twin_dead, &Account::narrow_stuck,
                                      &Account::wide_garbage, &Account::narrow_suspect,
                                      &Account::wide_suspect};

template <class Id>
std::optional<Id> look_up(const std::vector<std::optional<Id>>& list, std::uint64_t position) {
  if (position >= list.size()) throw InputError("a port refers to a name that is not listed");
  return list[position];
}

}  // namespace

void SavedNames::encode(MessageWriter& out) {
  for (std::size_t id = 0; id < counter_table().size(); ++id) {
    out.text(1, register_name(static_cast<CounterId>(id)));
  }
  for (std::size_t bank = 0; bank < kBankCount; ++bank) {
    out.text(2, row_of(static_cast<Bank>(bank)).attribute.name);
  }
}

SavedNames::SavedNames(const Message& in) {
  in.for_each_text(1, [&](std::string_view name) {
    std::optional<CounterId>& known = counters.emplace_back();
    for (std::size_t id = 0; id < counter_table().size(); ++id) {
      if (register_name(static_cast<CounterId>(id)) == name) known = static_cast<CounterId>(id);
    }
  });
  // A bank with a counter that the writer did not know needs a new baseline.
  const auto is_listed = [&](CounterId id) {
    return std::ranges::count(counters, std::optional(id)) != 0;
  };
  in.for_each_text(2, [&](std::string_view name) {
    std::optional<Bank>& known = banks.emplace_back();
    for (std::size_t index = 0; index < kBankCount; ++index) {
      const auto bank = static_cast<Bank>(index);
      if (row_of(bank).attribute.name == name && std::ranges::all_of(counters_in(bank), is_listed))
        known = bank;
    }
  });
}

void PortLedger::encode(MessageWriter& out, const Moment& time) const {
  out.number(3, features_);
  out.number(4, extras().foreign_counters);
  out.number(5, extras().foreign_epoch);
  for (Tag tag = kFirstStampTag; const auto member : kStampMembers) {
    if (stamps_.*member != 0) out.signed_number(tag, time.wall - stamps_.*member);
    ++tag;
  }
  for (std::size_t bank = 0; bank < kBankCount; ++bank) {
    if (!has_baseline(static_cast<Bank>(bank))) continue;
    MessageWriter baseline(out, 11);
    baseline.required_number(1, bank);
    baseline.number(2, std::clamp(to_millis(time.instant - read_time(static_cast<Bank>(bank))),
                                  UnixMillis{0}, kLatestUnixMillis));
  }
  for (const Account& account : accounts_) {
    unsigned flags = 0;
    for (std::size_t bit = 0; bit < kAccountFlags.size(); ++bit) {
      flags |= account.*kAccountFlags[bit] ? 1U << bit : 0;
    }
    MessageWriter entry(out, 12);
    entry.required_number(1, account.counter);
    entry.numbers(0, account.narrow.last, account.narrow.total, account.wide.last,
                  account.wide.total, flags);
  }
  for (const RegisterPast& count : clears())
    MessageWriter(out, 13).numbers(count.counter, count.by[0], count.by[1], count.found);
}

PortLedger PortLedger::decode(const Message& in, const Moment& time, const SavedNames& names) {
  PortLedger port;
  port.features_ = static_cast<Features>(in.number(3));
  for (std::uint64_t rest = in.number(4); rest != 0; rest &= rest - 1) {
    const auto id = look_up(names.counters, static_cast<std::uint64_t>(std::countr_zero(rest)));
    if (id && *id < kMainCounters) port.own_extras().foreign_counters |= 1U << *id;
  }
  if (in.has(5)) port.own_extras().foreign_epoch = in.number(5);
  for (Tag tag = kFirstStampTag; const auto member : kStampMembers) {
    const UnixMillis age =
        std::clamp(in.signed_number(tag), time.wall - kLatestUnixMillis, time.wall);
    port.stamps_.*member = in.has(tag++) ? time.wall - age : 0;
  }
  in.for_each(11, [&](const Message& baseline) {
    const std::optional<Bank> bank = look_up(names.banks, baseline.number(1));
    if (!bank) return;
    port.baselined_ |= bit_of(*bank);
    port.set_read_time(
        *bank, time.instant - std::chrono::milliseconds(baseline.number(2, kLatestUnixMillis)));
  });
  in.for_each(12, [&](const Message& entry) {
    const std::optional<CounterId> counter = look_up(names.counters, entry.number(1));
    if (!counter) return;
    Account& account = port.find_or_add(*counter);
    account.narrow = {entry.number(2), entry.number(3)};
    account.wide = {entry.number(4), entry.number(5)};
    for (std::size_t bit = 0; bit < kAccountFlags.size(); ++bit) {
      account.*kAccountFlags[bit] = (entry.number(6) >> bit & 1U) != 0;
    }
  });
  in.for_each(13, [&](const Message& entry) {
    if (const std::optional<CounterId> counter = look_up(names.counters, entry.number(1))) {
      port.past_of(*counter) = {*counter, entry.number(4), {entry.number(2), entry.number(3)}};
    }
  });
  port.mark_served();
  return port;
}

}  // namespace ibfabric
