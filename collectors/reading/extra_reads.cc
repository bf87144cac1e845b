#include "collectors/reading/extra_reads.h"

#include <algorithm>

namespace ibfabric {

Instant ExtraReads::start_due_work(Instant now) {
  for (;;) {
    // A node gets one worker at a time, so that a slow one cannot tie them all up.
    for (std::size_t i = 0; i < kWorkers; ++i) {
      if (workers_[i].done()) nodes_[i] = 0;
    }
    auto* const idle = std::ranges::find(nodes_, 0);
    const auto next = idle != nodes_.end() ? watch_.next_due(nodes_) : std::nullopt;
    if (!next) return Instant::max();
    const Instant due = std::max(next->first, pacer_.next_turn());
    if (due > now) return due;
    watch_.take(next->second);
    *idle = next->second.port.guid;
    workers_[static_cast<std::size_t>(idle - nodes_.begin())] = read(next->second);
  }
}

Task<> ExtraReads::read(RegisterWatch::DueRead due) {
  std::optional<Target> target = subnet_.find_target(due.port, Priority::kUrgent);
  // Silent and unverified agents are the sweep's to deal with.
  if (!target || !agents_.is_ready(*target)) co_return;
  int mads = 0;
  target->mads_sent = &mads;
  ++count_;
  pacer_.spend(subnet_.now(), 1, options_.extra_mads_per_second);
  co_await reader_.visit(*target, totals_[due.port],
                         bit_of(counter_table()[due.counter].narrow.bank));
  pacer_.spend(subnet_.now(), std::max(0, mads - 1), options_.extra_mads_per_second);
}

}  // namespace ibfabric
