#include "fabric/nvidia/phy.h"

#include <fmt/format.h>

#include <array>

#include "fabric/nvidia/fields.h"
#include "fabric/nvidia/requests.h"

namespace ibfabric::nvidia {
namespace {

struct DownReason {
  std::uint8_t code;
  std::string_view name;
  bool deliberate = false;
};

constexpr bool kDeliberate = true;
constexpr auto kDownReasons = std::to_array<DownReason>({
    {1, "unknown"},
    {2, "high_bit_error_rate"},
    {3, "block_lock_lost"},
    {4, "alignment_lost"},
    {5, "fec_sync_lost"},
    {6, "pll_lock_lost"},
    {7, "fifo_overflow"},
    {8, "false_skip"},
    {9, "minor_errors"},
    {10, "retransmission_timeout"},
    {11, "heartbeat"},
    {12, "credit_watchdog"},
    {13, "link_integrity"},
    {14, "buffer_overrun"},
    {15, "out_of_band_command", kDeliberate},
    {16, "out_of_band_command_on_errors"},
    {17, "in_band_command", kDeliberate},
    {18, "in_band_command_on_errors"},
    {19, "verification_gateway"},
    {20, "remote_fault"},
    {21, "training_restarted"},
    {22, "management_command", kDeliberate},
    {23, "cable_unplugged", kDeliberate},
    {24, "cable_access"},
    {25, "cable_overheated"},
    {26, "current"},
    {27, "power_budget"},
    {28, "recovery_from_raw_errors"},
    {29, "recovery_from_effective_errors"},
    {30, "recovery_from_symbol_errors"},
    {31, "recovery_from_credit_watchdog"},
    {32, "peer_asleep"},
    {33, "peer_disabled", kDeliberate},
    {34, "peer_locked", kDeliberate},
    {35, "peer_overheated"},
    {36, "peer_forced_down"},
    {37, "peer_reset"},
    {38, "reset"},
    {39, "retransmission_trigger"},
    {40, "forced_by_hardware"},
    {43, "too_many_recoveries"},
    {45, "bandwidth_loss"},
    {46, "laser_fault"},
    {47, "high_symbol_error_rate"},
    {60, "module_reset"},
});

}  // namespace

std::optional<LinkMode> decode_link_mode(const Mad& reply) {
  const auto page = contents_of(reply, Query::kLinkMode);
  if (!page) return {};
  const auto mode = static_cast<std::uint16_t>(read_field(*page, bits(0x24, 16, 16)));
  return LinkMode{.fec_mode = mode,
                  .retransmits = mode == 5 || mode == 8 || (mode >= 11 && mode <= 18)};
}

std::optional<BitCounters> decode_bit_counters(const Mad& reply, const PortFeatures& features) {
  const auto group = contents_of(reply, Query::kBitCounters);
  if (!group) return {};
  BitCounters counters{.millis_since_clear = read_field(*group, at_byte(0x8, 64)),
                       .received_bits = read_field(*group, at_byte(0x10, 64)),
                       .corrected_bits = read_field(*group, at_byte(0x20, 64)),
                       .symbol_errors = read_field(*group, at_byte(0x18, 64))};
  // An unfilled reply must not pass for a clear.
  if (counters.millis_since_clear == 0 && counters.received_bits == 0) return {};
  if (features.effective_errors) counters.effective_errors = read_field(*group, at_byte(0x84, 64));
  return counters;
}

std::optional<Retransmissions> decode_retransmissions(const Mad& reply) {
  const auto group = contents_of(reply, Query::kRetransmissions);
  if (!group) return {};
  const Retransmissions counters{.sent_codewords = read_field(*group, at_byte(0x20, 64)),
                                 .resent_codewords = read_field(*group, at_byte(0x28, 64))};
  if (counters.sent_codewords == 0) return {};
  return counters;
}

std::string_view name_of(Side side) {
  constexpr std::array kNames = {"unknown", "local", "remote"};
  return kNames.at(static_cast<std::size_t>(side));
}

std::optional<LastDown> decode_last_down(const Mad& reply) {
  const auto page = contents_of(reply, Query::kLastDown);
  if (!page) return {};
  LastDown down;
  const std::uint64_t blame = read_field(*page, bits(0x8, 0, 4));
  if (blame <= static_cast<std::uint64_t>(Side::kRemote)) down.side = static_cast<Side>(blame);

  // The firmware's conclusion from both ends comes first. It adds 100 to a remote end's code.
  constexpr int kRemoteCodes = 100;
  down.code = read_field(*page, bits(0x14, 0, 8));
  if (down.code >= kRemoteCodes) down.code -= kRemoteCodes;
  if (down.code == 0 && down.side == Side::kRemote) down.code = read_field(*page, bits(0x10, 0, 8));
  if (down.code == 0) down.code = read_field(*page, bits(0xC, 0, 8));
  if (down.code == 0) return {};

  const auto* known = std::ranges::find(kDownReasons, down.code, &DownReason::code);
  const bool is_known = known != kDownReasons.end();
  down.reason = is_known ? std::string(known->name) : fmt::format("code_{}", down.code);
  down.deliberate = is_known && known->deliberate;
  return down;
}

}  // namespace ibfabric::nvidia
