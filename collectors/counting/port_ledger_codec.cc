// The saved form of a PortLedger, as docs/state.md describes it.

#include "collectors/counting/port_ledger.h"

namespace ibfabric {
namespace {

constexpr std::array kAccountFlags = {&Account::twin_dead, &Account::narrow_stuck,
                                      &Account::wide_garbage, &Account::narrow_suspect,
                                      &Account::wide_suspect};
constexpr std::array kStampMembers = {&ReadStamps::any, &ReadStamps::traffic, &ReadStamps::wait,
                                      &ReadStamps::lanes, &ReadStamps::first};

std::array<std::uint64_t*, 4> values_of(Account& account) {
  return {&account.narrow.last, &account.narrow.total, &account.wide.last, &account.wide.total};
}

// The low four bits of the mask say which values follow, and the rest are the flags.
void encode_account(Account account, Encoder& out) {
  unsigned mask = 0;
  unsigned bit = 1;
  for (const std::uint64_t* value : values_of(account)) {
    mask |= *value != 0 ? bit : 0;
    bit <<= 1;
  }
  for (const auto flag : kAccountFlags) {
    mask |= account.*flag ? bit : 0;
    bit <<= 1;
  }
  out.number(account.counter);
  out.number(mask);
  for (const std::uint64_t* value : values_of(account)) {
    if (*value != 0) out.number(*value);
  }
}

CounterId decode_counter(Decoder& in) {
  return in.number(static_cast<CounterId>(counter_table().size() - 1));
}

void decode_account(Decoder& in, Account& account) {
  auto mask = in.number<unsigned>();
  for (std::uint64_t* value : values_of(account)) {
    *value = (mask & 1U) != 0 ? in.number() : 0;
    mask >>= 1;
  }
  for (const auto flag : kAccountFlags) {
    account.*flag = (mask & 1U) != 0;
    mask >>= 1;
  }
}

// 0 for never; otherwise one more than the distance from `now`, doubled, and odd if ahead of it.
std::uint64_t pack_stamp(UnixMillis stamp, UnixMillis now) {
  if (stamp == 0) return 0;
  return static_cast<std::uint64_t>(stamp <= now ? (now - stamp + 1) * 2 : (stamp - now) * 2 + 1);
}

UnixMillis unpack_stamp(UnixMillis packed, UnixMillis now) {
  if (packed == 0) return 0;
  return std::clamp(packed % 2 == 0 ? now + 1 - packed / 2 : now + packed / 2, UnixMillis{0},
                    kLatestUnixMillis);
}

}  // namespace

void PortLedger::encode(Encoder& out, Instant now, UnixMillis wall_now) const {
  out.number(features_);
  out.number(baselined_);
  if (features_ == feature::kForeignTotals) {
    out.number(foreign_counters_);
    out.number(foreign_epoch_);
  } else {
    for (std::size_t bank = 0; bank < kBankCount; ++bank) {
      if (!has_baseline(static_cast<Bank>(bank))) continue;
      out.number(std::clamp(to_millis(now - read_at_[bank]), UnixMillis{0}, kLatestUnixMillis));
    }
  }
  for (const auto stamp : kStampMembers) out.number(pack_stamp(stamps_.*stamp, wall_now));
  out.number(accounts_.size());
  for (const Account& account : accounts_) encode_account(account, out);
  out.number(clears_.size());
  for (const ClearCount& count : clears_) {
    out.number(count.counter);
    for (const std::uint64_t clears : count.by) out.number(clears);
  }
}

PortLedger PortLedger::decode(Decoder& in, Instant saved, UnixMillis wall_saved) {
  PortLedger port;
  port.features_ = in.number<Features>();
  port.baselined_ = in.number<BankSet>();
  if (port.features_ == feature::kForeignTotals) {
    port.foreign_counters_ = in.number<std::uint32_t>((1U << kMainCounters) - 1);
    port.foreign_epoch_ = in.number();
  } else {
    for (std::size_t bank = 0; bank < kBankCount; ++bank) {
      if (!port.has_baseline(static_cast<Bank>(bank))) continue;
      port.read_at_[bank] = saved - std::chrono::milliseconds(in.number(kLatestUnixMillis));
    }
  }
  for (const auto stamp : kStampMembers) {
    port.stamps_.*stamp = unpack_stamp(in.number(4 * kLatestUnixMillis), wall_saved);
  }
  for (std::size_t left = in.count(); left > 0; --left) {
    decode_account(in, port.find_or_add(decode_counter(in)));
  }
  port.clears_.resize(in.number(kMaxCounters));
  for (ClearCount& count : port.clears_) {
    count.counter = decode_counter(in);
    for (std::uint64_t& clears : count.by) clears = in.number();
  }
  port.mark_served();
  return port;
}

}  // namespace ibfabric
