#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fabric/topology/topology.h"

namespace ibfabric {

// One port of this host, as libibumad lists it.
struct LocalPort {
  std::string device;
  int number = 0;
  Guid port_guid = 0;
  bool is_infiniband = true;
  PortState state = PortState::kUnknown;
  bool has_smi = true;  // False on virtual functions, and on the GSI half of an XDR adapter.
  std::vector<std::uint16_t> p_keys;
  bool is_virtual = false;
  bool is_nvlink_bridge = false;  // It leads to the NVSwitches inside this host.
};

struct AccessOptions {
  std::string device;       // Any when empty.
  std::optional<int> port;  // Any when unset.
  std::uint16_t p_key = 0xFFFF;
  std::uint8_t service_level = 0;
};

// The same port twice, except on adapters with separate SMI and GSI devices.
struct PortChoice {
  LocalPort subnet;
  LocalPort performance;
  std::string problem;      // Empty when the ports are usable.
  std::string passed_over;  // The other Active InfiniBand ports, as text.
};

std::vector<LocalPort> list_local_ports();
PortChoice choose_ports(const std::vector<LocalPort>& ports, const AccessOptions& options);

}  // namespace ibfabric
