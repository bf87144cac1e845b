// The saved form of a LinkHistory, as docs/state.proto describes it.

#include <cmath>

#include "collectors/health/link_history.h"

namespace ibfabric {
namespace {

constexpr double kMillionths = 1e6;

// Counters, faults and kinds of event are saved by name. Returns the position of a known one.
template <class Table, class NameOf>
std::optional<std::uint8_t> position_of(std::string_view name, const Table& table, NameOf name_of) {
  const auto found = std::ranges::find(table, name, name_of);
  if (found == table.end()) return std::nullopt;
  return static_cast<std::uint8_t>(found - table.begin());
}

void encode_count(MessageWriter& out, const ErrorCount& errors) {
  out.numbers(errors.end, errors.count);
  out.text(3, counter_table()[errors.counter].name);
}

std::optional<ErrorCount> decode_count(const Message& in) {
  const auto counter = position_of(in.text(3), counter_table(), &CounterRow::name);
  if (!counter) return std::nullopt;
  return ErrorCount{in.enumerator(1, End::kFar), *counter, in.number(2)};
}

}  // namespace

void LinkHistory::encode(MessageWriter& out) const {
  out.numbers(drops_reported_[0], drops_reported_[1], drops_reported_[2], last_unsettled_,
              boot_began_, boot_ends_, boot_excuse_, map_changed_,
              std::llround(wait_shares_[0] * kMillionths),
              std::llround(wait_shares_[1] * kMillionths));
  for (const Drop& drop : drops_) MessageWriter(out, 11).numbers(drop.time, drop.excuse);
  for (const Errors& errors : errors_) {
    MessageWriter entry(out, 12);
    encode_count(entry, errors);
    entry.number(4, errors.time);
    entry.number(5, errors.standing);
  }
  for (const ErrorCount& errors : old_errors_)
    out.message(13, [&](MessageWriter& entry) { encode_count(entry, errors); });
  for (const LinkEvent& event : events_) {
    MessageWriter entry(out, 14);
    encode_count(entry, {event.end, event.counter, event.increase});
    entry.number(4, event.time);
    entry.text(6, name_of(event.kind));
    entry.text(7, event.detail);
  }
  for (const auto* list : {&faults_, &pending_}) {
    for (const LinkFault& fault : *list) {
      MessageWriter entry(out, 15);
      entry.number(1, fault.since);
      entry.text(2, spec_of(fault.fault).name);
    }
  }
}

LinkHistory LinkHistory::decode(const Message& in) {
  const auto time = [](const Message& of, Tag tag) { return of.number(tag, kLatestUnixMillis); };
  const auto reported = [&](Tag tag) -> std::uint64_t { return in.number<std::uint32_t>(tag); };
  LinkHistory history;
  history.drops_reported_ = {reported(1), reported(2), reported(3)};
  history.last_unsettled_ = time(in, 4);
  history.boot_began_ = time(in, 5);
  history.boot_ends_ = time(in, 6);
  history.boot_excuse_ = in.enumerator(7, Excuse::kRestart);
  history.map_changed_ = time(in, 8);
  history.wait_shares_ = {in.number(9, 1'000'000) / kMillionths,
                          in.number(10, 1'000'000) / kMillionths};
  in.for_each(11, [&](const Message& drop) {
    history.drops_.push_back({time(drop, 1), drop.enumerator(2, Excuse::kRestart)});
  });
  in.for_each(12, [&](const Message& entry) {
    if (const auto count = decode_count(entry)) {
      history.errors_.push_back({*count, time(entry, 4), entry.enumerator(5, Standing::kNew)});
    }
  });
  in.for_each(13, [&](const Message& entry) {
    if (const auto count = decode_count(entry)) history.old_errors_.push_back(*count);
  });
  in.for_each(14, [&](const Message& entry) {
    const auto count = decode_count(entry);
    const auto kind = position_of(entry.text(6), kEventKindNames, std::identity());
    if (!count || !kind) return;
    history.events_.push_back({static_cast<EventKind>(*kind), count->end, count->counter,
                               time(entry, 4), count->count, std::string(entry.text(7))});
  });
  // Only their times are kept: the next judgement finds those that still hold.
  in.for_each(15, [&](const Message& entry) {
    if (const auto fault = position_of(entry.text(2), kFaults, &FaultSpec::name)) {
      history.faults_.push_back({static_cast<Fault>(*fault), time(entry, 1)});
    }
  });
  return history;
}

}  // namespace ibfabric
