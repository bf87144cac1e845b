#pragma once

#include <map>
#include <span>
#include <vector>

#include "collectors/counting/port_ledger.h"
#include "collectors/sample_clock.h"
#include "fabric/subnet/fabric_event.h"

namespace ibfabric {

// The ledgers of all ports, and the errors that they have counted since the last publication.
class Totals {
 public:
  // A reference stays valid until its port has left the topology, and while it has visitors.
  PortLedger& operator[](PortKey port) { return ledgers_[port]; }
  const std::map<PortKey, PortLedger>& ledgers() const { return ledgers_; }

  // Both return the registers that moved, which are valid until the next call.
  std::span<const RegisterChange> record(const Target& target, PortLedger& ledger,
                                         const BankReading& reading, bool beside_narrow,
                                         const Moment& now);
  std::span<const RegisterChange> record(const Target& target, const ForeignTotals& totals);
  // What these ports have counted since the last publication may have been another device's.
  void withdraw_unserved(std::span<const PortKey> ports, Withdraw which);
  void count_discard(Discard reason) { ++discards_[static_cast<std::size_t>(reason)]; }

  // At a publication: the totals as they are now will be served.
  std::vector<FabricEvent> publish(const Topology& topology);
  const std::array<std::uint64_t, kDiscardNames.size()>& discards() const { return discards_; }

  void encode(MessageWriter& out, const Moment& time);
  void decode(const Message& in, const Moment& saved, const Moment& now);

 private:
  std::span<const RegisterChange> note_changes(const Target& target, UnixMillis after,
                                               UnixMillis before);

  std::map<PortKey, PortLedger> ledgers_;
  SampleClock sample_clock_;
  std::vector<RegisterChange> changes_;
  std::vector<FabricEvent> events_;
  std::array<std::uint64_t, kDiscardNames.size()> discards_{};
};

// Whether the link went down between two readings.
bool shows_drop(std::span<const RegisterChange> changes);
// Whether the link is not as the topology has it: it went down, or carries traffic though not
// Active.
bool shows_link_change(const Target& target, std::span<const RegisterChange> changes);

}  // namespace ibfabric
