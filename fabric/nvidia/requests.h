#pragma once

#include <cstdint>
#include <optional>

#include "fabric/mad/mad.h"

namespace ibfabric::nvidia {

inline constexpr std::uint32_t kVendorId = 0x0002C9;
inline constexpr std::uint8_t kVendorClass = 0x0A;

// All that may be asked of an NVIDIA device. Each names its register, and its index if it has one.
enum class Query : std::uint8_t {
  kGeneralInfo,
  kPortFeatures,     // PCAM
  kIbPort,           // PLIB, by local port
  kLanes,            // PMLP, by local port
  kChassisIdentity,  // MSGI
  kSensors,          // MTCAP
  kTemperature,      // MTMP, by sensor
  kFans,             // MFCR
  kFanSpeed,         // MFSM, by fan
  kFanFaults,        // FORE
  kSupplies,         // MSPS
  kLinkMode,         // PDDR page 0, by local port
  kModule,           // PDDR page 3 with light in microwatts, by local port
  kModuleInDbm,      // The same for firmware that has only whole dBm
  kLastDown,         // PDDR page 6, by local port
  kBitCounters,      // PPCNT group 0x16, by local port
  kRetransmissions,  // PPCNT group 0x22, by local port
};

// A Get for queue pair 1. Nothing if the query has no such index.
std::optional<Mad> request(Query query, unsigned index = 0);

// Whether request() makes these very bytes, apart from the low half of the transaction ID.
bool is_allowed_vendor_request(const Mad& mad);

// The register's bytes, if this is a good reply to that query.
std::optional<Payload> contents_of(const Mad& reply, Query query);

}  // namespace ibfabric::nvidia
