#include "collectors/counting/totals.h"

#include <algorithm>
#include <utility>

namespace ibfabric {
namespace {

// Bounds the memory that a storm of errors can take in one sweep.
constexpr std::size_t kMostErrorEvents = 20'000;

bool has_risen(std::span<const RegisterChange> changes, CounterId counter) {
  return std::ranges::any_of(changes, [&](const RegisterChange& change) {
    return change.counter == counter && change.increase != 0;
  });
}

}  // namespace

bool shows_drop(std::span<const RegisterChange> changes) {
  static const CounterId link_downed = counter_named("link_downed");
  return has_risen(changes, link_downed);
}

bool shows_link_change(const Target& target, std::span<const RegisterChange> changes) {
  static const CounterId receive_packets = counter_named("receive_packets");
  return shows_drop(changes) || (!target.link.active() && has_risen(changes, receive_packets));
}

std::span<const RegisterChange> Totals::record(const Target& target, PortLedger& ledger,
                                               const BankReading& reading, bool beside_narrow,
                                               const Moment& now) {
  const Bank bank = reading.bank;
  const Instant previous = ledger.has_baseline(bank) ? ledger.read_time(bank) : reading.time;
  const UnixMillis age = to_millis(now.instant - reading.time);
  changes_.clear();
  ledger.record(reading, target.link, beside_narrow, changes_);
  ledger.stamp(bank, now.wall - age, sample_clock_.time(now.instant, now.wall) - age);
  return note_changes(target, now.wall - to_millis(now.instant - previous), now.wall - age);
}

std::span<const RegisterChange> Totals::record(const Target& target, const ForeignTotals& totals) {
  PortLedger& ledger = ledgers_[target.port];
  const UnixMillis errors_last_read = ledger.stamps().wait;
  changes_.clear();
  ledger.record(totals, target.link, changes_);
  return note_changes(target, errors_last_read, ledger.stamps().wait);
}

std::span<const RegisterChange> Totals::note_changes(const Target& target, UnixMillis after,
                                                     UnixMillis before) {
  for (const RegisterChange& change : changes_) {
    if (change.implausible) count_discard(Discard::kImplausible);
    if (change.increase != 0 && counter_table()[change.counter].is_error() &&
        events_.size() < kMostErrorEvents) {
      events_.push_back({EventKind::kErrors, target.port, target.peer, after, before,
                         change.counter, change.increase});
    }
  }
  return changes_;
}

void Totals::withdraw_unserved(std::span<const PortKey> ports, Withdraw which) {
  for (const PortKey port : ports) ledgers_[port].withdraw_unserved(which);
  if (which != Withdraw::kAll) return;
  std::erase_if(events_, [&](const FabricEvent& event) {
    return std::ranges::binary_search(ports, event.port);
  });
}

std::vector<FabricEvent> Totals::publish(const Topology& topology) {
  std::erase_if(ledgers_, [&](const auto& entry) {
    return entry.second.visitors == 0 && topology.find(entry.first) == nullptr;
  });
  for (auto& [port, ledger] : ledgers_) ledger.mark_served();
  return std::exchange(events_, {});
}

void Totals::encode(MessageWriter& out, const Moment& time) {
  SavedNames::encode(out);
  out.number(3, sample_clock_.time(time.instant, time.wall) - time.wall);
  for (const auto& [port, ledger] : ledgers_) {
    MessageWriter entry(out, 4);
    entry.numbers(port.guid, port.port);
    ledger.encode(entry, time);
  }
}

void Totals::decode(const Message& in, const Moment& saved, const Moment& now) {
  const UnixMillis stepped_back = std::max(UnixMillis{0}, saved.wall - now.wall);
  sample_clock_.add_lead(std::chrono::milliseconds(in.number(3, kLatestUnixMillis) + stepped_back));
  sample_clock_.time(now.instant, now.wall);
  const SavedNames names(in);
  in.for_each(4, [&](const Message& entry) {
    const PortKey port{entry.number(1), entry.number<PortNumber>(2)};
    ledgers_.emplace_hint(ledgers_.end(), port, PortLedger::decode(entry, saved, names));
  });
}

}  // namespace ibfabric
