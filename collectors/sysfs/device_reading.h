#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fabric/clock.h"
#include "fabric/identifiers.h"

namespace ibfabric {

// Saved state holds these values.
enum class CounterFolder : std::uint8_t {
  kPort,        // counters/ and counters_ext/
  kHardware,    // hw_counters/
  kDiagnostic,  // diag_counters/
};

// A file that was read. One that could not be is absent, never zero.
struct FileReading {
  CounterFolder folder = CounterFolder::kPort;
  std::string port;  // Empty for a file of the whole device.
  std::string name;  // For counters_ext/, that of its twin in counters/.
  bool extended = false;
  UnixMillis time = 0;
  std::uint64_t value = 0;
  std::uint64_t total = 0;  // What is exported: the value, until a HostLedger has seen it.
  // What one count adds to the total: 2 for Omni-Path's flits, as data totals are in 4-byte words.
  std::uint64_t weight = 1;
  Instant instant;  // `time` on a clock that never steps.
};

// Here and below, text that could not be read is empty.
struct HostPort {
  std::string number;
  std::string state;
  std::string physical_state;
  std::string link_layer;
  std::optional<std::uint64_t> bytes_per_second;
};

struct DeviceReading {
  std::string name;
  Guid guid = 0;  // Zero on EFA and on virtual functions that were given none.
  std::string pci_address;
  std::string description;
  std::string firmware;
  std::string board_id;
  std::string model;
  bool is_virtual = false;  // An SR-IOV virtual function.
  // Its read has not returned, and everything here is from the last one that did.
  bool stalled = false;
  std::vector<HostPort> ports;
  std::vector<FileReading> files;
};

}  // namespace ibfabric
