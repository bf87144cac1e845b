#include "collectors/reading/extra_reads.h"

#include <algorithm>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

// Unspent budget is kept for this long, so reads that fall due together need not queue.
constexpr Duration kBudgetCarryOver = 20ms;

}  // namespace

Instant ExtraReads::start_due_work(Instant now) {
  for (;;) {
    // A node gets one worker at a time, so that a slow one cannot tie them all up.
    for (std::size_t i = 0; i < kWorkers; ++i) {
      if (workers_[i].done()) nodes_[i] = 0;
    }
    auto* const idle = std::ranges::find(nodes_, 0);
    const auto next = idle != nodes_.end() ? reader_.watch().next_due(nodes_) : std::nullopt;
    if (!next) return Instant::max();
    const Instant due = std::max(next->first, budget_spent_until_);
    if (due > now) return due;
    reader_.watch().take(next->second);
    *idle = next->second.port.guid;
    workers_[static_cast<std::size_t>(idle - nodes_.begin())] = read(next->second);
  }
}

Task<> ExtraReads::read(RegisterWatch::DueRead due) {
  std::optional<Target> target = find_target(state_, due.port, Priority::kUrgent);
  // Silent and unverified agents are the sweep's to deal with.
  if (!target || !reader_.agents().is_ready(*target)) co_return;
  int mads = 0;
  target->mads_sent = &mads;
  ++state_.stats.extra_reads;
  spend(1);
  co_await reader_.visit(*target,
                         static_cast<BankSet>(bit_of(counter_table()[due.counter].narrow.bank)));
  spend(std::max(0, mads - 1));
}

void ExtraReads::spend(int mads) {
  budget_spent_until_ = std::max(budget_spent_until_, pipeline_.now() - kBudgetCarryOver) +
                        Duration(1s) * mads / std::max(1, state_.options.extra_mads_per_second);
}

}  // namespace ibfabric
