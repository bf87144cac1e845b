#include "collectors/reading/optional_banks.h"

#include <algorithm>

#include "fabric/mad/workers.h"

namespace ibfabric {
namespace {

constexpr std::size_t kNodesReadAtOnce = 8;

template <class Test>
BankSet banks_where(BankSet banks, const Test& test) {
  BankSet passed = 0;
  for (std::size_t index = 0; index < kBankCount; ++index) {
    if ((banks >> index & 1U) != 0 && test(static_cast<Bank>(index))) passed |= 1U << index;
  }
  return passed;
}

}  // namespace

Task<bool> read_optional_banks(BankSet banks, Subnet& subnet, Totals& totals, CounterAgents& agents,
                               PortReader& reader) {
  if (banks == 0) co_return true;
  std::vector<std::vector<std::pair<PortKey, BankSet>>> by_node;
  for (const auto& entry : totals.ledgers()) {
    const BankSet wanted = banks_where(banks, [&](Bank bank) {
      return row_of(bank).explains.front().empty() || entry.second.events_explained_by(bank);
    });
    if (wanted == 0) continue;
    if (by_node.empty() || by_node.back().back().first.guid != entry.first.guid)
      by_node.emplace_back();
    by_node.back().emplace_back(entry.first, wanted);
  }

  bool any_read = false;
  bool any_failed = false;
  const Job job = [&](std::size_t index) -> Task<> {
    for (const auto& [port, wanted] : by_node[index]) {
      const std::optional<Target> target = subnet.find_target(port, Priority::kBackground);
      // Silent and unverified agents are the sweep's to deal with.
      if (!target || !subnet.routes().reaches(port) || !agents.is_ready(*target)) continue;
      const BankSet due = banks_where(wanted, [&](Bank bank) {
        const Attribute& attribute = row_of(bank).attribute;
        return attribute.applies(*target) &&
               subnet.agents().supports(target->agent, attribute, subnet.now());
      });
      if (due == 0) continue;
      const Visit visit = co_await reader.visit(*target, totals[port], due);
      (visit == Visit::kRead ? any_read : any_failed) = true;
      if (visit == Visit::kAgentFailed) break;
    }
  };
  co_await run_jobs(by_node.size(), kNodesReadAtOnce, job);
  co_return any_read || !any_failed;
}

}  // namespace ibfabric
