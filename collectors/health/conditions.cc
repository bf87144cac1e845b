#include "collectors/health/conditions.h"

#include <fmt/format.h>

#include "collectors/links/findings_report.h"

namespace ibfabric {

std::vector<Condition> find_conditions(const FabricSnapshot& snapshot) {
  std::vector<Condition> found;
  for (const PortRow& row : snapshot.ports) {
    if (row.port->link.state == PortState::kDown) {
      found.push_back({row.key(), Fault::kDown});
    } else if (!row.answering && row.port->link.active()) {
      found.push_back(
          {row.key(), Fault::kPeerSilent, fmt::format("{} does not answer", row.node->name)});
    } else if (!row.port->peer.known() && is_peer_silent(row)) {
      found.push_back({row.key(), Fault::kPeerSilent, "the far end has never answered"});
    }
  }
  for (const RegisterNote& note : snapshot.notes) {
    if (!note.is_full) continue;
    const PortLabels port = snapshot.ports[note.row].labels();
    found.push_back({port.key, Fault::kRegisterStuck,
                     fmt::format("{} at {}", register_name(note.counter), port.name)});
  }
  const LinkFindings& findings = snapshot.findings->findings();
  for (const InactivePort& port : findings.not_active) {
    found.push_back(
        {port.port.key, Fault::kNotActive, fmt::format("in state {}", name_of(port.state))});
  }
  for (const DegradedPort& port : findings.degraded) {
    found.push_back({port.port.key, Fault::kDegraded,
                     fmt::format("{} instead of {}", port.actual, port.expected)});
  }
  for (const CablingMismatch& mismatch : findings.cabling) {
    if (mismatch.kind == MismatchKind::kMissing) continue;
    found.push_back({mismatch.port.key, Fault::kMiscabled,
                     mismatch.kind == MismatchKind::kExtra
                         ? "not in the expected topology"
                         : fmt::format("{} port {} should lead to {} port {}", mismatch.port.name,
                                       mismatch.port.key.port, mismatch.expected_name,
                                       mismatch.expected.port)});
  }
  return found;
}

}  // namespace ibfabric
