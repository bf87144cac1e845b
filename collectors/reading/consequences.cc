#include "collectors/reading/consequences.h"

#include <algorithm>

namespace ibfabric {
namespace {

// Bounds the memory that a storm of errors can take in one sweep.
constexpr std::size_t kMostErrorEvents = 20'000;

bool link_went_down(const RegisterChange& change) {
  static const CounterId link_downed = counter_named("link_downed");
  return change.counter == link_downed && change.increase != 0;
}

bool traffic_arrived(const RegisterChange& change) {
  static const CounterId receive_packets = counter_named("receive_packets");
  return change.counter == receive_packets && change.increase != 0;
}

}  // namespace

void draw_consequences(const Target& target, std::span<const RegisterChange> changes,
                       UnixMillis after, UnixMillis before, FabricState& state,
                       LinkChecker& links) {
  for (const RegisterChange& change : changes) {
    if (change.implausible) state.discard(Discard::kImplausible);
    if (change.increase != 0 && counter_table()[change.counter].is_error() &&
        state.events.size() < kMostErrorEvents) {
      state.events.push_back({EventKind::kErrors, target.port, target.peer, after, before,
                              change.counter, change.increase});
    }
    if (link_went_down(change) || (!target.link.active() && traffic_arrived(change))) {
      links.check(target.port);
    }
  }
}

bool shows_reset(Bank bank, std::span<const RegisterChange> changes) {
  return std::ranges::any_of(changes, [&](const RegisterChange& change) {
    // No manager has a reason to clear a 64-bit traffic register.
    return link_went_down(change) || (change.fell && bank == Bank::kExtended &&
                                      counter_table()[change.counter].kind == CounterKind::kWords);
  });
}

}  // namespace ibfabric
