#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "fabric/mad/mad.h"

// What a node is and what it may be asked. Here and in the neighbouring files, a decoder returns
// nothing for a reply that is a refusal, answers another query or holds no reading.
namespace ibfabric::nvidia {

// Whether a node may be asked for GeneralInfo, by NodeInfo and PortInfo's CapabilityMask.
bool offers_vendor_class(std::uint32_t vendor_id, std::uint32_t capability_mask);

struct GeneralInfo {
  std::uint16_t device_id = 0;
  std::string firmware;  // Such as 31.2012.1024. Empty if the node names none.
  std::string psid;
  std::optional<std::chrono::seconds> uptime;
  bool has_registers = false;  // Without it, the node may be asked nothing else.
};

std::optional<GeneralInfo> decode_general_info(const Mad& reply);

struct PortFeatures {
  bool bit_counters = false;
  bool effective_errors = false;
  bool diagnostics = false;  // The link's mode, its module and its last link-down.
  bool microwatts = false;
};

std::optional<PortFeatures> decode_port_features(const Mad& reply);

}  // namespace ibfabric::nvidia
