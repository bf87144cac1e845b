#include "collectors/counting/counter_table.h"

#include <algorithm>
#include <stdexcept>
#include <vector>

namespace ibfabric {
namespace {

using enum CounterKind;
using enum PerformanceAttribute;

bool link_is_up(const Target& target) { return target.link.physically_up(); }
bool link_may_use_fec(const Target& target) { return target.link.speed >= Speed::kFdr10; }

// In the order of Bank.
constexpr auto kBankRows = std::to_array<BankRow>({
    {{"PortCounters", performance_get<kPortCounters>}},
    {{"PortCountersExtended", performance_get<kPortCountersExtended>}, true},
    {{"PortRcvErrorDetails", performance_get<kPortRcvErrorDetails>},
     false,
     {"receive_errors", "receive_switch_relay_errors"}},
    {{"PortXmitDiscardDetails", performance_get<kPortXmitDiscardDetails>},
     false,
     {"transmit_discards"}},
    {{"PortExtendedSpeedsCounters", performance_get<kPortExtendedSpeeds>, link_may_use_fec}},
    {{"PortVLXmitWaitCounters", performance_get<kPortVlXmitWait>, link_is_up}},
    {{"PortXmitDataSL", performance_get<kPortXmitDataSl>, link_is_up}},
    {{"PortRcvDataSL", performance_get<kPortRcvDataSl>, link_is_up}},
});
static_assert(kBankRows.size() == kBankCount);

constexpr WireField narrow_at(BitField bits, int select, Features needs = 0) {
  return {Bank::kPortCounters, bits, static_cast<std::int8_t>(select), needs};
}

constexpr WireField wide_at(int byte, Features needs) {
  return {Bank::kExtended, at_byte(byte, 64), WireField::kNoSelect, needs};
}

constexpr CounterRow error_row(std::string_view name, CounterKind kind, WireField narrow,
                               int wide_byte, std::string_view sysfs, std::string_view perfmgr,
                               std::string_view help) {
  const WireField wide = wide_at(wide_byte, narrow.needs | feature::kWideErrors);
  return {name, help, kind, &kPortCountersCollector, narrow, wide, sysfs, perfmgr};
}

// The 32-bit register counts as absent beside a 64-bit one: it fills in seconds, and on some
// devices clearing it clears the 64-bit one too.
constexpr CounterRow traffic_row(std::string_view name, CounterKind kind, int index,
                                 std::string_view sysfs, std::string_view perfmgr,
                                 std::string_view help) {
  const WireField narrow =
      narrow_at(at_byte(24 + 4 * index, 32), 12 + index, feature::kNarrowTraffic);
  const WireField wide = wide_at(8 + 8 * index, feature::kWideTraffic);
  return {name, help, kind, &kExtendedCountersCollector, narrow, wide, sysfs, perfmgr};
}

constexpr CounterRow cast_row(std::string_view name, int wide_byte, std::string_view sysfs,
                              std::string_view perfmgr, std::string_view help) {
  const WireField wide = wide_at(wide_byte, feature::kUnicastMulticast);
  return {name, help, kPackets, &kExtendedCountersCollector, {}, wide, sysfs, perfmgr};
}

// clang-format off
constexpr std::array<CounterRow, kMainCounters> kMainRows = {
    error_row("symbol_errors", kErrors, narrow_at(at_byte(4, 16), 0), 72,
              "symbol_error", "symbol_err_cnt", "Minor link errors on one or more lanes."),
    error_row("link_error_recoveries", kLinkEvents, narrow_at(at_byte(6, 8), 1), 80,
              "link_error_recovery", "link_err_recover", "Times the link retrained and recovered."),
    error_row("link_downed", kLinkEvents, narrow_at(at_byte(7, 8), 2), 88,
              "link_downed", "link_downed", "Times the link failed to recover and went down."),
    error_row("receive_errors", kErrors, narrow_at(at_byte(8, 16), 3), 96,
              "port_rcv_errors", "rcv_err", "Packets received with an error."),
    error_row("receive_remote_physical_errors", kErrors, narrow_at(at_byte(10, 16), 4), 104,
              "port_rcv_remote_physical_errors", "rcv_rem_phys_err",
              "Packets received already marked bad by an earlier hop."),
    error_row("receive_switch_relay_errors", kErrors, narrow_at(at_byte(12, 16), 5), 112,
              "port_rcv_switch_relay_errors", "rcv_switch_relay_err",
              "Packets received that the switch could not forward."),
    error_row("transmit_discards", kErrors, narrow_at(at_byte(14, 16), 6), 120,
              "port_xmit_discards", "xmit_discards",
              "Outbound packets discarded because the port was down or congested."),
    error_row("transmit_constraint_errors", kErrors, narrow_at(at_byte(16, 8), 7), 128,
              "port_xmit_constraint_errors", "xmit_constraint_err",
              "Outbound packets refused by partition or raw-packet filtering."),
    error_row("receive_constraint_errors", kErrors, narrow_at(at_byte(17, 8), 8), 136,
              "port_rcv_constraint_errors", "rcv_constraint_err",
              "Inbound packets refused by partition or raw-packet filtering."),
    error_row("local_link_integrity_errors", kErrors, narrow_at(at_byte(19, 4), 9), 144,
              "local_link_integrity_errors", "link_int_err",
              "Times that physical errors passed the port's threshold."),
    error_row("excessive_buffer_overrun_errors", kErrors, narrow_at(at_byte(19, 4, 4), 10), 152,
              "excessive_buffer_overrun_errors", "buf_overrun_err",
              "Times that receive buffer overruns passed the port's threshold."),
    error_row("vl15_dropped", kErrors, narrow_at(at_byte(22, 16), 11), 160,
              "VL15_dropped", "vl15_dropped", "Subnet management packets dropped for lack of room."),
    error_row("transmit_wait_ticks", kWaitTicks,
              narrow_at(at_byte(40, 32), 16, feature::kTransmitWait), 168,
              "port_xmit_wait", "xmit_wait",
              "Ticks in which the port had data to send and could not."),
    // libibmad decodes this one from VL15Dropped's bytes.
    error_row("qp1_dropped", kErrors, narrow_at(at_byte(20, 16), 17, feature::kQp1Dropped), 176,
              "", "", "General management packets dropped for lack of room."),
    traffic_row("transmit_bytes", kWords, 0, "port_xmit_data", "xmit_data", "Bytes sent."),
    traffic_row("receive_bytes", kWords, 1, "port_rcv_data", "rcv_data", "Bytes received."),
    traffic_row("transmit_packets", kPackets, 2, "port_xmit_packets", "xmit_pkts", "Packets sent."),
    traffic_row("receive_packets", kPackets, 3, "port_rcv_packets", "rcv_pkts",
                "Packets received."),
    cast_row("unicast_transmit_packets", 40, "unicast_xmit_packets", "unicast_xmit_pkts",
             "Unicast packets sent."),
    cast_row("unicast_receive_packets", 48, "unicast_rcv_packets", "unicast_rcv_pkts",
             "Unicast packets received."),
    cast_row("multicast_transmit_packets", 56, "multicast_xmit_packets", "multicast_xmit_pkts",
             "Multicast packets sent."),
    cast_row("multicast_receive_packets", 64, "multicast_rcv_packets", "multicast_rcv_pkts",
             "Multicast packets received."),
};
// clang-format on

constexpr std::array<std::string_view, 16> kNumbers = {
    "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "14", "15"};
constexpr auto kLaneNumbers = std::span(kNumbers).first<12>();
constexpr auto kReceiveCauses =
    std::to_array<std::string_view>({"local_physical", "malformed_packet", "buffer_overrun",
                                     "dlid_mapping", "vl_mapping", "looping"});
constexpr auto kDiscardCauses = std::to_array<std::string_view>(
    {"inactive", "neighbor_mtu", "switch_lifetime", "head_of_queue_lifetime"});
constexpr std::array<std::string_view, 1> kUnlabelled = {""};

// A run of registers that lie side by side, like their select bits.
struct RowRun {
  std::string_view name;
  CounterKind kind;
  CollectorId collector;
  WireField first;
  std::string_view label_name;
  std::span<const std::string_view> label_values;
  std::string_view help;
};

// No source confirms the select bits of this attribute, so its registers are never cleared.
constexpr WireField fec_at(int byte, int width, Features layout = 0) {
  return {Bank::kFec, at_byte(byte, width), WireField::kNoSelect, layout};
}

// clang-format off
constexpr auto kRuns = std::to_array<RowRun>({
    {"receive_error_details", kErrors, &kDetailsCollector,
     {Bank::kReceiveDetails, at_byte(4, 16), 0}, "cause", kReceiveCauses,
     "Receive and relay errors, by cause."},
    {"transmit_discard_details", kErrors, &kDetailsCollector,
     {Bank::kDiscardDetails, at_byte(4, 16), 0}, "cause", kDiscardCauses,
     "Outbound packets discarded, by cause."},
    {"fec_sync_header_errors", kCorrections, &kFecCollector, fec_at(16, 16), "", kUnlabelled,
     "Blocks received with an invalid sync header."},
    {"fec_unknown_blocks", kCorrections, &kFecCollector, fec_at(18, 16), "", kUnlabelled,
     "Blocks received of an unknown type."},
    {"fec_lane_detected_errors", kCorrections, &kFecCollector,
     fec_at(20, 16, feature::kPlainFecLayout), "lane", kLaneNumbers,
     "Errors detected on a lane, without RS-FEC."},
    {"fec_lane_corrected_blocks", kCorrections, &kFecCollector,
     fec_at(44, 32, feature::kPlainFecLayout), "lane", kLaneNumbers,
     "Blocks corrected on a lane, without RS-FEC."},
    {"fec_lane_uncorrectable_blocks", kCorrections, &kFecCollector,
     fec_at(92, 32, feature::kPlainFecLayout), "lane", kLaneNumbers,
     "Blocks beyond correction on a lane, without RS-FEC."},
    {"fec_lane_corrected_symbols", kCorrections, &kFecCollector,
     fec_at(44, 32, feature::kRsFecLayout), "lane", kLaneNumbers,
     "Symbols that RS-FEC corrected on a lane."},
    {"fec_corrected_blocks", kCorrections, &kFecCollector,
     fec_at(140, 32, feature::kRsFecLayout), "", kUnlabelled, "Blocks that RS-FEC corrected."},
    {"fec_uncorrectable_blocks", kCorrections, &kFecCollector,
     fec_at(144, 32, feature::kRsFecLayout), "", kUnlabelled, "Blocks beyond RS-FEC's correction."},
    {"fec_corrected_symbols", kCorrections, &kFecCollector,
     fec_at(148, 32, feature::kRsFecLayout), "", kUnlabelled, "Symbols that RS-FEC corrected."},
    {"vl_transmit_wait_ticks", kWaitTicks, &kLanesCollector,
     {Bank::kVlWait, at_byte(4, 16), 0}, "vl", kNumbers,
     "Ticks in which a virtual lane had data to send and could not."},
    {"sl_transmit_bytes", kWords, &kLanesCollector,
     {Bank::kTransmitBySl, at_byte(4, 32), 0}, "sl", kNumbers, "Bytes sent on a service level."},
    {"sl_receive_bytes", kWords, &kLanesCollector,
     {Bank::kReceiveBySl, at_byte(4, 32), 0}, "sl", kNumbers, "Bytes received on a service level."},
});
// clang-format on

constexpr std::size_t count_rows() {
  std::size_t count = kMainRows.size();
  for (const RowRun& run : kRuns) count += run.label_values.size();
  return count;
}
static_assert(count_rows() <= kMaxCounters);

constexpr std::array<CounterRow, count_rows()> expand_rows() {
  std::array<CounterRow, count_rows()> rows{};
  auto* next = std::copy(kMainRows.begin(), kMainRows.end(), rows.begin());
  for (const RowRun& run : kRuns) {
    WireField field = run.first;
    for (const std::string_view value : run.label_values) {
      *next++ = {run.name, run.help, run.kind, run.collector,  field,
                 {},       "",       "",       run.label_name, value};
      field.bits.offset += field.bits.width;
      if (field.select != WireField::kNoSelect) ++field.select;
    }
  }
  return rows;
}

constexpr auto kRows = expand_rows();

}  // namespace

std::span<const CounterRow> counter_table() { return kRows; }

CounterId counter_named(std::string_view name) {
  const auto* row = std::ranges::find(kRows, name, &CounterRow::name);
  if (row == kRows.end()) throw std::invalid_argument("no counter has that name");
  return static_cast<CounterId>(row - kRows.begin());
}

std::span<const CounterId> counters_in(Bank bank) {
  static const auto by_bank = [] {
    std::array<std::vector<CounterId>, kBankCount> lists;
    for (std::size_t id = 0; id < kRows.size(); ++id) {
      for (const WireField& field : {kRows[id].narrow, kRows[id].wide}) {
        if (field.bits.width == 0) continue;
        lists[static_cast<std::size_t>(field.bank)].push_back(static_cast<CounterId>(id));
      }
    }
    return lists;
  }();
  return by_bank[static_cast<std::size_t>(bank)];
}

BankSet optional_banks_of(CollectorId collector) {
  BankSet banks = 0;
  for (const CounterRow& row : kRows)
    banks |= row.collector == collector ? bit_of(row.narrow.bank) : 0;
  return banks & ~kMainBanks;
}

const std::string& register_name(CounterId counter) {
  static const auto names = [] {
    std::vector<std::string> all;
    for (const CounterRow& row : kRows) {
      all.emplace_back(row.name).append(row.label_value.empty() ? "" : ":").append(row.label_value);
    }
    return all;
  }();
  return names[counter];
}

const BankRow& row_of(Bank bank) { return kBankRows[static_cast<std::size_t>(bank)]; }

Features decode_class_port_info(Payload payload) {
  const std::uint64_t mask = read_field(payload, at_byte(2, 16));
  const std::uint64_t mask2 = read_field(payload, at_byte(4, 27));
  Features features = (mask & 0x0600) != 0 ? feature::kWideTraffic : feature::kNarrowTraffic;
  if ((mask & 0x0200) != 0) features |= feature::kUnicastMulticast;
  if ((mask & 0x1000) != 0) features |= feature::kTransmitWait;
  if ((mask & 0x4000) != 0) features |= feature::kRsFecCounters;
  if ((mask & 0x8000) != 0) features |= feature::kQp1Dropped;
  if ((mask2 & 0x2) != 0 && (features & feature::kWideTraffic) != 0) {
    features |= feature::kWideErrors;
  }
  return features;
}

}  // namespace ibfabric
