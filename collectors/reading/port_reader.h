#pragma once

#include <optional>
#include <vector>

#include "collectors/clearing/register_watch.h"
#include "collectors/reading/agent_client.h"

namespace ibfabric {

enum class Visit : std::uint8_t {
  kRead,
  kFailed,
  kAgentFailed,  // Its other ports would fare no better.
};

// The conversation with one port: read, check what is doubtful, record, and clear what is due.
class PortReader {
 public:
  PortReader(Pipeline& pipeline, FabricState& state, ClearPolicy& policy, LinkChecker& links)
      : pipeline_(pipeline),
        state_(state),
        policy_(policy),
        links_(links),
        agents_(pipeline, state, policy, links),
        watch_(state, policy) {}

  // Of `banks`, it reads those that the agent has. At most three.
  Task<Visit> visit(Target target, BankSet banks);

  AgentClient& agents() { return agents_; }
  RegisterWatch& watch() { return watch_; }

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

  Pipeline& pipeline_;
  FabricState& state_;
  ClearPolicy& policy_;
  LinkChecker& links_;
  AgentClient agents_;
  RegisterWatch watch_;
  std::vector<RegisterChange> changes_;  // Scratch space, never held across a wait.
};

}  // namespace ibfabric
