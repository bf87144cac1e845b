#pragma once

#include <optional>
#include <vector>

#include "collectors/clearing/register_watch.h"
#include "collectors/reading/counter_agents.h"

namespace ibfabric {

enum class Visit : std::uint8_t {
  kRead,
  kFailed,
  kTimedOut,     // For the main counters. It may be this port alone.
  kAgentFailed,  // Its other ports would fare no better.
};

// The conversation with one port: read, check what is doubtful, record, and clear what is due.
class PortReader {
 public:
  PortReader(Subnet& subnet, Totals& totals, CounterAgents& agents, ClearPolicy& policy,
             RegisterWatch& watch)
      : subnet_(subnet), totals_(totals), agents_(agents), policy_(policy), watch_(watch) {}

  // The agent must be ready. Of `banks`, it reads those that the agent has.
  Task<Visit> visit(const Target& target, PortLedger& ledger, BankSet banks);

 private:
  struct Fetched {
    Visit visit = Visit::kRead;
    std::optional<BankReading> reading;  // Unset, too, if the agent lacks the attribute.
    Doubt doubt = Doubt::kNone;
  };

  Task<Visit> read(const Target& target, PortLedger& ledger, BankSet banks,
                   CounterSet just_cleared = {});
  Task<Fetched> confirm(const Target& target, const PortLedger& ledger, Fetched previous,
                        const CounterSet& just_cleared);
  Pipeline::Exchange get(const Target& target, Bank bank);
  Fetched interpret(const Target& target, const PortLedger& ledger, Bank bank, const Reply& reply,
                    const CounterSet& just_cleared);
  void record(const Target& target, PortLedger& ledger, const BankReading& reading,
              bool beside_narrow);
  Task<> clear(Target target, PortLedger& ledger, Bank bank);

  Subnet& subnet_;
  Totals& totals_;
  CounterAgents& agents_;
  ClearPolicy& policy_;
  RegisterWatch& watch_;
};

}  // namespace ibfabric
