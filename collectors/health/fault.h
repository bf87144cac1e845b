#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ibfabric {

// Worst first. A flapping link is often down, and should not change its verdict each time.
enum class Fault : std::uint8_t {
  kFlapping,
  kDown,
  kNotActive,
  kPeerSilent,
  kDegraded,
  kErrors,
  kBitErrors,
  kOptics,
  kMiscabled,
  kMissing,
  kOldErrors,
  kDiscards,
  kCongested,
  kRegisterStuck,
  kSl2vlChanged,
};

struct FaultSpec {
  std::string_view name;  // The fault label, and its key in saved state.
  bool harms_jobs;        // A host with such a link should take no new job.
  std::string_view action;
};

// In the order of Fault.
inline constexpr auto kFaults = std::to_array<FaultSpec>({
    {"flapping", true, "Clean and reseat both ends. If it drops again, replace the cable."},
    {"down", true,
     "Check that neither port is disabled, reseat both ends, then replace the cable."},
    {"not_active", true, "Look in the subnet manager's log for a duplicate GUID or a wrong M_Key."},
    {"peer_silent", true, "Reset the adapter, or reboot its host."},
    {"degraded", true, "Reseat or replace the cable, then reset the port."},
    {"errors", true, "Clean and reseat both ends. If the errors go on, replace the cable."},
    {"bit_errors", true,
     "Clean and reseat both ends, or replace the cable, before packets are lost."},
    {"optics", false, "Clean the connectors, then replace the module or cable."},
    {"miscabled", false, "Move the cable, or update the expected topology."},
    {"missing", true, "Connect the cable, or take it out of the expected topology."},
    {"old_errors", false, "Watch whether the errors go on. If not, mark the link as repaired."},
    {"discards", false, "Look for a stalled receiver, a credit loop or a wrong MTU."},
    {"congested", false, "Follow the congested links to the last one, which leads to the cause."},
    {"register_stuck", false,
     "Let the exporter clear full registers, or repair the manager that should."},
    {"sl2vl_changed", false,
     "If nobody changed the QoS settings, check which subnet manager is master."},
});

constexpr const FaultSpec& spec_of(Fault fault) { return kFaults[static_cast<std::size_t>(fault)]; }

}  // namespace ibfabric
