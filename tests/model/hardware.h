#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectors/counting/counter_table.h"
#include "fabric/topology/topology.h"
#include "simulation/nvidia/device.h"

namespace ibfabric::model {

// What a node's performance agent advertises, and how it misbehaves.
struct Agent {
  std::uint16_t capabilities = 0;
  bool wide_errors = false;
  bool dead_wide_errors = false;   // Advertised, but always 0.
  bool shared_storage = false;     // Clearing a counter's narrow register clears its wide one too.
  bool wide_errors_stick = false;  // At the limit of their narrow twins.
};

inline constexpr Agent kOldAgent{0x1000};
inline constexpr Agent kAgentWithoutWait{0x0000};
inline constexpr Agent kNoIetfAgent{0x1400};
inline constexpr Agent kWideTrafficAgent{0x5200};
inline constexpr Agent kWideErrorsAgent{.capabilities = 0xD200, .wide_errors = true};
inline constexpr Agent kDeadTwinAgent{
    .capabilities = 0xD200, .wide_errors = true, .dead_wide_errors = true};
inline constexpr Agent kStickingTwinAgent{
    .capabilities = 0xD200, .wide_errors = true, .wide_errors_stick = true};
inline constexpr Agent kSharedStorageAgent{.capabilities = 0x1200, .shared_storage = true};

// The true count of one kind of event. Each register shows the events since it was last cleared.
struct Tally {
  std::uint64_t events = 0;  // As of `since`.
  double per_second = 0;
  Instant since;
  std::uint64_t narrow_cleared_at = 0;
  std::uint64_t wide_cleared_at = 0;
  std::optional<std::uint64_t> wide_garbage;  // Shown in place of the wide register.

  std::uint64_t truth(Instant now) const {
    return events + static_cast<std::uint64_t>(per_second * to_seconds(now - since));
  }
};

// The values are those of SMInfo.
enum class ManagerState : std::uint8_t { kInactive, kDiscovering, kStandby, kMaster };

struct SubnetManager {
  ManagerState state = ManagerState::kMaster;
  std::uint8_t priority = 0;
  Instant started;  // Its activity count grows from here.
};

struct ModelPort {
  // Width and speed stay as they were when the link goes down, as on real ports.
  LinkStatus link{.state = PortState::kDown};
  PortKey cable;  // The far end, also while that has no power.
  // A switch has these two on port 0.
  Lid lid = 0;
  std::optional<SubnetManager> manager;
  std::uint16_t fec_mode = 0;  // FECModeActive: 0 and 1 have the plain layout.
  bool port_info_lost = false;
  std::vector<Tally> tallies = std::vector<Tally>(kMainCounters);

  Tally& tally(CounterId counter) {
    if (counter >= tallies.size()) tallies.resize(counter_table().size());
    return tallies[counter];
  }
};

// The VL of each SL.
using Sl2vlMap = std::array<std::uint8_t, 16>;

struct ModelNode {
  Guid guid = 0;
  NodeType type = NodeType::kAdapter;
  std::string description;
  Agent agent;
  std::vector<ModelPort> ports;  // By number. Only switches use the first.
  bool enhanced_port0 = false;
  bool powered = true;
  bool performance_silent = false;
  bool subnet_silent = false;     // Such a switch still forwards by LID, but not by directed route.
  std::uint32_t redirect_qp = 0;  // Unless 0, requests to any other queue pair are redirected.
  std::uint64_t m_key = 0;        // Unless 0, SMPs with any other key get no answer.
  std::uint8_t tick = 7;
  bool booting = false;     // Its performance agent refuses everything.
  bool has_planes = false;  // As on XDR: the ports share a LID, and one agent serves them all.
  Duration service_time{};  // Of its performance agent, which takes one request at a time.
  Instant busy_until;
  std::set<PerformanceAttribute> unsupported;
  std::optional<nvidia_device::Device> nvidia;  // Without it, the node has no vendor class.
  bool maps_service_levels = true;
  // An adapter is asked with input 0 and the port that the SMP arrived by.
  std::function<Sl2vlMap(PortNumber in, PortNumber out)> sl2vl = [](PortNumber, PortNumber) {
    return Sl2vlMap{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7};
  };

  bool is_switch() const { return type == NodeType::kSwitch; }
  std::uint16_t device_id() const {
    return nvidia ? nvidia->device_id() : is_switch() ? 0xC738 : 0x1003;
  }
  PortNumber port_count() const { return static_cast<PortNumber>(ports.size() - 1); }
  // The port that holds the LID, port GUID and capabilities for port `number`.
  PortNumber end_port(PortNumber number) const { return is_switch() ? 0 : number; }
  Guid port_guid(PortNumber number) const { return guid + end_port(number); }
  PortCapabilities capabilities(PortNumber number) const;
  void hang(bool hung = true) { performance_silent = subnet_silent = hung; }
};

}  // namespace ibfabric::model
