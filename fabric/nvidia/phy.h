#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "fabric/mad/mad.h"
#include "fabric/nvidia/node.h"

namespace ibfabric::nvidia {

struct LinkMode {
  std::uint16_t fec_mode = 0;  // NVIDIA's code. 0 is no FEC.
  bool retransmits = false;    // Only then is Query::kRetransmissions worth asking.
};

std::optional<LinkMode> decode_link_mode(const Mad& reply);

// All wrap at 64 bits.
struct BitCounters {
  std::uint64_t millis_since_clear = 0;  // A fall means that someone cleared them.
  std::uint64_t received_bits = 0;
  std::uint64_t corrected_bits = 0;
  std::optional<std::uint64_t> effective_errors;  // Left after FEC.
  std::uint64_t symbol_errors = 0;                // Left after FEC and retransmission.
};

std::optional<BitCounters> decode_bit_counters(const Mad& reply, const PortFeatures& features);

struct Retransmissions {
  std::uint64_t sent_codewords = 0;
  std::uint64_t resent_codewords = 0;
};

std::optional<Retransmissions> decode_retransmissions(const Mad& reply);

enum class Side : std::uint8_t { kUnknown, kLocal, kRemote };

std::string_view name_of(Side side);

struct LastDown {
  Side side = Side::kUnknown;
  std::uint8_t code = 0;
  std::string reason;       // Such as "cable_unplugged", or "code_99" for one that has no name.
  bool deliberate = false;  // A pulled cable, or a command to a healthy link.
};

// Nothing if the link has not been down.
std::optional<LastDown> decode_last_down(const Mad& reply);

}  // namespace ibfabric::nvidia
