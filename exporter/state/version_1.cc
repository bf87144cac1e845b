// Version 1 is a plain run of varints. A text or a list starts with its length, and counters and
// banks are known by their positions. This file is all that knows that layout.

#include "exporter/state/version_1.h"

#include <fmt/format.h>

#include <array>
#include <protozero/varint.hpp>
#include <ranges>
#include <utility>
#include <vector>

#include "fabric/message.h"

namespace ibfabric {
namespace {

// Version 2 lists these names, after which the positions can stay as they are.
constexpr std::string_view kCounterNames =
    "symbol_errors link_error_recoveries link_downed receive_errors receive_remote_physical_errors "
    "receive_switch_relay_errors transmit_discards transmit_constraint_errors "
    "receive_constraint_errors local_link_integrity_errors excessive_buffer_overrun_errors "
    "vl15_dropped transmit_wait_ticks qp1_dropped transmit_bytes receive_bytes transmit_packets "
    "receive_packets unicast_transmit_packets unicast_receive_packets multicast_transmit_packets "
    "multicast_receive_packets receive_error_details:local_physical "
    "receive_error_details:malformed_packet receive_error_details:buffer_overrun "
    "receive_error_details:dlid_mapping receive_error_details:vl_mapping "
    "receive_error_details:looping transmit_discard_details:inactive "
    "transmit_discard_details:neighbor_mtu transmit_discard_details:switch_lifetime "
    "transmit_discard_details:head_of_queue_lifetime fec_sync_header_errors fec_unknown_blocks "
    "fec_lane_detected_errors*12 fec_lane_corrected_blocks*12 fec_lane_uncorrectable_blocks*12 "
    "fec_lane_corrected_symbols*12 fec_corrected_blocks fec_uncorrectable_blocks "
    "fec_corrected_symbols vl_transmit_wait_ticks*16 sl_transmit_bytes*16 sl_receive_bytes*16";
constexpr std::array kBankNames = {"PortCounters",
                                   "PortCountersExtended",
                                   "PortRcvErrorDetails",
                                   "PortXmitDiscardDetails",
                                   "PortExtendedSpeedsCounters",
                                   "PortVLXmitWaitCounters",
                                   "PortXmitDataSL",
                                   "PortRcvDataSL"};
constexpr std::uint64_t kForeignTotalsFeature = 1 << 9;

class Version1 {
 public:
  explicit Version1(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number() {
    const char* next = rest_.data();
    const std::uint64_t value = protozero::decode_varint(&next, rest_.data() + rest_.size());
    rest_.remove_prefix(static_cast<std::size_t>(next - rest_.data()));
    return value;
  }

  std::string_view text() {
    const std::uint64_t length = number();
    if (length > rest_.size()) throw InputError("the data ends early");
    return std::exchange(rest_, rest_.substr(length)).substr(0, length);
  }

  // The next numbers become those fields.
  void copy(MessageWriter& out, Tag first, Tag last) {
    for (Tag tag = first; tag <= last; ++tag) out.required_number(tag, number());
  }

  // The next list becomes that repeated field.
  template <class CopyEntry>
  void list(MessageWriter& out, Tag tag, const CopyEntry& copy_entry) {
    for (std::uint64_t left = number(); left > 0; --left) out.message(tag, copy_entry);
  }

 private:
  std::string_view rest_;
};

void migrate_topology(Version1& in, MessageWriter& out) {
  in.copy(out, 1, 2);
  in.list(out, 3, [&](MessageWriter& node) {
    in.copy(node, 1, 3);
    in.number();  // Whether port 0 is enhanced.
    in.copy(node, 4, 5);
    node.text(6, in.text());
    in.list(node, 7, [&](MessageWriter& port) { in.copy(port, 1, 14); });
  });
}

void migrate_ledger(Version1& in, MessageWriter& out) {
  const std::uint64_t features = in.number();
  const std::uint64_t baselines = in.number();
  out.number(3, features);
  if (features == kForeignTotalsFeature) in.copy(out, 4, 5);
  for (std::size_t bank = 0; bank < kBankNames.size(); ++bank) {
    if ((baselines >> bank & 1U) == 0) continue;
    MessageWriter baseline(out, 11);
    baseline.required_number(1, bank);
    if (features != kForeignTotalsFeature) in.copy(baseline, 2, 2);
  }
  for (Tag stamp = 6; stamp <= 10; ++stamp) {
    // 0 is never, an even number 2 * (age + 1), and an odd one 2 * (time ahead) + 1.
    const std::uint64_t packed = in.number();
    const auto half = static_cast<std::int64_t>(packed / 2);
    if (packed != 0) out.signed_number(stamp, packed % 2 == 0 ? half - 1 : -half);
  }
  in.list(out, 12, [&](MessageWriter& account) {
    in.copy(account, 1, 1);
    // The low four bits say which values follow, and the rest are the flags.
    const std::uint64_t mask = in.number();
    for (Tag value = 0; value < 4; ++value) {
      if ((mask >> value & 1U) != 0) in.copy(account, 2 + value, 2 + value);
    }
    account.number(6, mask >> 4);
  });
  in.list(out, 13, [&](MessageWriter& clears) { in.copy(clears, 1, 3); });
}

void migrate_totals(Version1& in, MessageWriter& out) {
  for (const auto word : std::views::split(kCounterNames, ' ')) {
    // "name*12" stands for name:0 to name:11.
    const std::string_view name(word.begin(), word.end());
    const std::size_t star = name.find('*');
    if (star == std::string_view::npos) out.text(1, name);
    const int members =
        star == std::string_view::npos ? 0 : std::stoi(std::string(name.substr(star + 1)));
    for (int i = 0; i < members; ++i) out.text(1, fmt::format("{}:{}", name.substr(0, star), i));
  }
  for (const char* name : kBankNames) out.text(2, name);
  std::uint64_t guid = 0;  // Each is given as its difference from the one before.
  in.list(out, 4, [&](MessageWriter& ledger) {
    ledger.required_number(1, guid += in.number());
    in.copy(ledger, 2, 2);
    migrate_ledger(in, ledger);
  });
}

void migrate_sl2vl(Version1& in, MessageWriter& out) {
  in.copy(out, 1, 2);
  std::uint64_t guid = 0;
  std::uint64_t sets = 0;
  for (std::uint64_t ports = in.number(); ports > 0; --ports) {
    guid += in.number();
    const std::array<std::uint64_t, 3> fields = {in.number(), in.number(), in.number()};
    MessageWriter(out, 4).numbers(guid, fields[0], fields[1], fields[2]);
    // The first port that refers to a set of maps spells it out.
    if (fields[2] != sets) continue;
    ++sets;
    MessageWriter set(out, 3);
    in.list(set, 1, [&](MessageWriter& map) {
      in.copy(map, 1, 1);
      std::string inputs;
      for (std::uint64_t left = in.number(); left > 0; --left)
        inputs += static_cast<char>(in.number());
      map.text(2, inputs);
    });
  }
}

void migrate_fabric(Version1& in, MessageWriter& out) {
  in.copy(out, 1, 1);
  // Who cleared, which says too little without the type of node.
  in.number();
  in.number();
  out.message(2, [&](MessageWriter& topology) { migrate_topology(in, topology); });
  out.message(3, [&](MessageWriter& totals) { migrate_totals(in, totals); });
  in.list(out, 5, [&](MessageWriter& section) {
    const std::string_view name = in.text();
    Version1 saved(in.text());
    section.text(1, name);
    MessageWriter fields(section, 2);
    if (name == "subnet_manager") saved.copy(fields, 1, 3);
    if (name == "sl2vl") migrate_sl2vl(saved, fields);
  });
}

void migrate_host(Version1& in, MessageWriter& out) {
  in.list(out, 1, [&](MessageWriter& device) {
    device.text(1, in.text());
    device.text(2, in.text());
    in.list(device, 3, [&](MessageWriter& file) {
      in.copy(file, 1, 1);
      file.text(7, in.text());
      file.text(8, in.text());
      in.copy(file, 2, 6);
    });
  });
}

}  // namespace

std::string migrate_version_1(std::string_view store, std::string_view payload) {
  std::string bytes;
  try {
    Version1 in(payload);
    MessageWriter out(bytes);
    (store == "fabric" ? migrate_fabric : migrate_host)(in, out);
  } catch (const protozero::exception&) {
    throw InputError("the data ends early");
  }
  return bytes;
}

}  // namespace ibfabric
