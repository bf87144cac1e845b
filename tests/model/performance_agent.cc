#include <infiniband/mad.h>

#include <algorithm>
#include <vector>

#include "tests/model/agents.h"

namespace ibfabric::model {
namespace {

using enum PerformanceAttribute;

constexpr std::uint16_t kAllWideTraffic = 0x0200;
constexpr std::uint16_t kNoIetfTraffic = 0x0400;
constexpr std::uint16_t kHasWait = 0x1000;
constexpr std::uint16_t kHasRsFec = 0x4000;
constexpr std::uint16_t kHasQp1Dropped = 0x8000;
constexpr int kNeverSelected = -1;

enum class Layout { kAny, kPlainFec, kRsFec };

struct WireRegister {
  CounterId counter;
  PerformanceAttribute attribute;
  MAD_FIELDS field;
  int width;
  int select;
  std::uint16_t needs_any_of;
  Layout layout;
};

std::vector<WireRegister> list_registers() {
  std::vector<WireRegister> all;
  // Counters that follow each other in the table, in libibmad's fields and in their select bits.
  const auto run = [&all](std::string_view first, int count, PerformanceAttribute attribute,
                          MAD_FIELDS field, int width, int select, std::uint16_t needs = 0,
                          Layout layout = Layout::kAny) {
    for (int i = 0; i < count; ++i) {
      all.push_back({static_cast<CounterId>(counter_named(first) + i), attribute,
                     static_cast<MAD_FIELDS>(field + i), width,
                     select == kNeverSelected ? select : select + i, needs, layout});
    }
  };
  const auto error = [&run](std::string_view name, MAD_FIELDS narrow, int width, int select,
                            MAD_FIELDS wide, int wide_select, std::uint16_t needs = 0) {
    run(name, 1, kPortCounters, narrow, width, select, needs);
    run(name, 1, kPortCountersExtended, wide, 64, 16 + wide_select, needs);
  };
  const auto traffic = [&run](std::string_view name, int index, MAD_FIELDS narrow,
                              MAD_FIELDS wide) {
    run(name, 1, kPortCounters, narrow, 32, 12 + index);
    run(name, 1, kPortCountersExtended, wide, 64, index);
  };
  const auto cast = [&run](std::string_view name, int select, MAD_FIELDS wide) {
    run(name, 1, kPortCountersExtended, wide, 64, select, kAllWideTraffic);
  };
  const auto fec = [&run](std::string_view name, int count, MAD_FIELDS field, int width,
                          Layout layout) {
    run(name, count, kPortExtendedSpeeds, field, width, kNeverSelected, 0, layout);
  };
  // clang-format off
  error("symbol_errors", IB_PC_ERR_SYM_F, 16, 0, IB_PC_EXT_ERR_SYM_F, 0);
  error("link_error_recoveries", IB_PC_LINK_RECOVERS_F, 8, 1, IB_PC_EXT_LINK_RECOVERS_F, 1);
  error("link_downed", IB_PC_LINK_DOWNED_F, 8, 2, IB_PC_EXT_LINK_DOWNED_F, 2);
  error("receive_errors", IB_PC_ERR_RCV_F, 16, 3, IB_PC_EXT_ERR_RCV_F, 3);
  error("receive_remote_physical_errors", IB_PC_ERR_PHYSRCV_F, 16, 4, IB_PC_EXT_ERR_PHYSRCV_F, 4);
  error("receive_switch_relay_errors", IB_PC_ERR_SWITCH_REL_F, 16, 5, IB_PC_EXT_ERR_SWITCH_REL_F, 5);
  error("transmit_discards", IB_PC_XMT_DISCARDS_F, 16, 6, IB_PC_EXT_XMT_DISCARDS_F, 6);
  error("transmit_constraint_errors", IB_PC_ERR_XMTCONSTR_F, 8, 7, IB_PC_EXT_ERR_XMTCONSTR_F, 7);
  error("receive_constraint_errors", IB_PC_ERR_RCVCONSTR_F, 8, 8, IB_PC_EXT_ERR_RCVCONSTR_F, 8);
  error("local_link_integrity_errors", IB_PC_ERR_LOCALINTEG_F, 4, 9, IB_PC_EXT_ERR_LOCALINTEG_F, 9);
  error("excessive_buffer_overrun_errors", IB_PC_ERR_EXCESS_OVR_F, 4, 10, IB_PC_EXT_ERR_EXCESS_OVR_F, 10);
  error("vl15_dropped", IB_PC_VL15_DROPPED_F, 16, 11, IB_PC_EXT_VL15_DROPPED_F, 11);
  error("transmit_wait_ticks", IB_PC_XMT_WAIT_F, 32, 16, IB_PC_EXT_XMT_WAIT_F, 12, kHasWait);
  error("qp1_dropped", IB_PC_QP1_DROP_F, 16, 17, IB_PC_EXT_QP1_DROP_F, 13, kHasQp1Dropped);
  traffic("transmit_bytes", 0, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F);
  traffic("receive_bytes", 1, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F);
  traffic("transmit_packets", 2, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F);
  traffic("receive_packets", 3, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F);
  cast("unicast_transmit_packets", 4, IB_PC_EXT_XMT_UPKTS_F);
  cast("unicast_receive_packets", 5, IB_PC_EXT_RCV_UPKTS_F);
  cast("multicast_transmit_packets", 6, IB_PC_EXT_XMT_MPKTS_F);
  cast("multicast_receive_packets", 7, IB_PC_EXT_RCV_MPKTS_F);
  run("receive_error_details", 6, kPortRcvErrorDetails, IB_PC_RCV_LOCAL_PHY_ERR_F, 16, 0);
  run("transmit_discard_details", 4, kPortXmitDiscardDetails, IB_PC_XMT_INACT_DISC_F, 16, 0);
  run("vl_transmit_wait_ticks", 16, kPortVlXmitWait, IB_PC_PORT_VL_XMIT_WAIT0_F, 16, 0);
  run("sl_transmit_bytes", 16, kPortXmitDataSl, IB_PC_XMT_DATA_SL0_F, 32, 0);
  run("sl_receive_bytes", 16, kPortRcvDataSl, IB_PC_RCV_DATA_SL0_F, 32, 0);
  fec("fec_sync_header_errors", 1, IB_PESC_SYNC_HDR_ERR_CTR_F, 16, Layout::kAny);
  fec("fec_unknown_blocks", 1, IB_PESC_UNK_BLOCK_CTR_F, 16, Layout::kAny);
  fec("fec_lane_detected_errors", 12, IB_PESC_ERR_DET_CTR_LANE0_F, 16, Layout::kPlainFec);
  fec("fec_lane_corrected_blocks", 12, IB_PESC_FEC_CORR_BLOCK_CTR_LANE0_F, 32, Layout::kPlainFec);
  fec("fec_lane_uncorrectable_blocks", 12, IB_PESC_FEC_UNCORR_BLOCK_CTR_LANE0_F, 32, Layout::kPlainFec);
  fec("fec_lane_corrected_symbols", 12, IB_PESC_RSFEC_FEC_CORR_SYMBOL_CTR_LANE0_F, 32, Layout::kRsFec);
  fec("fec_corrected_blocks", 1, IB_PESC_PORT_FEC_CORR_BLOCK_CTR_F, 32, Layout::kRsFec);
  fec("fec_uncorrectable_blocks", 1, IB_PESC_PORT_FEC_UNCORR_BLOCK_CTR_F, 32, Layout::kRsFec);
  fec("fec_corrected_symbols", 1, IB_PESC_PORT_FEC_CORR_SYMBOL_CTR_F, 32, Layout::kRsFec);
  // clang-format on
  return all;
}

const std::vector<WireRegister>& wire_registers() {
  static const std::vector<WireRegister> all = list_registers();
  return all;
}

std::uint8_t* payload_of(Mad& mad) { return &mad.bytes[IB_PC_DATA_OFFS]; }

// PortCountersExtended selects its error registers with CounterSelect2.
bool is_wide_error(const WireRegister& wire) { return wire.width == 64 && wire.select >= 16; }

bool has_register(const Agent& agent, const ModelPort& port, const WireRegister& wire) {
  if (wire.needs_any_of != 0 && (agent.capabilities & wire.needs_any_of) == 0) return false;
  if (is_wide_error(wire)) return agent.wide_errors;
  const bool rs_fec = (agent.capabilities & kHasRsFec) != 0 && port.fec_mode >= 2;
  return wire.layout == Layout::kAny || (wire.layout == Layout::kRsFec) == rs_fec;
}

std::uint64_t stuck_at(int width, const Tally& tally, Instant now) {
  return std::min(tally.truth(now) - tally.narrow_cleared_at, (std::uint64_t{1} << width) - 1);
}

void clear(const Agent& agent, Tally& tally, bool wide, Instant now) {
  if (wide || agent.shared_storage) tally.wide_cleared_at = tally.truth(now);
  if (!wide || agent.shared_storage) tally.narrow_cleared_at = tally.truth(now);
}

void put(Mad& reply, const WireRegister& wire, std::uint64_t value) {
  if (value == 0) return;
  if (wire.field == IB_PC_QP1_DROP_F) {
    // libibmad would write this one over VL15Dropped.
    payload_of(reply)[20] = static_cast<std::uint8_t>(value >> 8);
    payload_of(reply)[21] = static_cast<std::uint8_t>(value);
  } else if (wire.width == 64) {
    mad_set_field64(payload_of(reply), 0, wire.field, value);
  } else {
    mad_set_field(payload_of(reply), 0, wire.field, static_cast<std::uint32_t>(value));
  }
}

Mad answer_counters(const Agent& agent, ModelPort& port, const Mad& request, Instant now) {
  const auto attribute = static_cast<PerformanceAttribute>(request.attribute());
  const std::uint32_t selected = request.method() == Method::kSet ? selected_bits(request) : 0;
  Mad reply = reply_to(request);
  bool known = false;
  for (const WireRegister& wire : wire_registers()) {
    if (wire.attribute != attribute || !has_register(agent, port, wire)) continue;
    known = true;
    const bool wide = wire.width == 64;
    Tally& tally = port.tally(wire.counter);
    if (wire.select != kNeverSelected && (selected >> wire.select & 1U) != 0) {
      clear(agent, tally, wide, now);
    }
    put(reply, wire,
        wide ? wide_register(agent, port, wire.counter, now) : stuck_at(wire.width, tally, now));
  }
  if (!known) return reply_to(request, status::kUnsupported);
  mad_set_field(payload_of(reply), 0, IB_PC_PORT_SELECT_F, selected_port(request));
  return reply;
}

}  // namespace

Mad reply_to(Mad request, std::uint16_t reply_status) {
  const bool directed = request.is_subnet();
  std::fill_n(payload_of(request), request.is_subnet() ? IB_SMP_DATA_SIZE : IB_PC_DATA_SZ, 0);
  void* header = request.bytes.data();
  mad_set_field(header, 0, IB_MAD_METHOD_F, IB_MAD_METHOD_GET);
  mad_set_field(header, 0, IB_MAD_RESPONSE_F, 1);
  mad_set_field(header, 0, directed ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F, reply_status);
  if (directed) mad_set_field(header, 0, IB_DRSMP_DIRECTION_F, 1);
  return request;
}

Mad redirect_reply(const Mad& request, Lid lid, std::uint32_t queue_pair) {
  Mad reply = reply_to(request, status::kRedirect);
  mad_set_field(payload_of(reply), 0, IB_CPI_REDIRECT_LID_F, lid);
  mad_set_field(payload_of(reply), 0, IB_CPI_REDIRECT_QP_F, queue_pair);
  mad_set_field(payload_of(reply), 0, IB_CPI_REDIRECT_PKEY_F, 0xFFFF);
  mad_set_field(payload_of(reply), 0, IB_CPI_REDIRECT_QKEY_F, IB_DEFAULT_QP1_QKEY);
  return reply;
}

std::uint32_t selected_bits(Mad request) {
  const auto attribute = static_cast<PerformanceAttribute>(request.attribute());
  std::uint32_t bits = mad_get_field(payload_of(request), 0, IB_PC_COUNTER_SELECT_F);
  if (attribute == kPortCounters) {
    bits |= mad_get_field(payload_of(request), 0, IB_PC_COUNTER_SELECT2_F) << 16;
  } else if (attribute == kPortCountersExtended) {
    bits |= mad_get_field(payload_of(request), 0, IB_PC_EXT_COUNTER_SELECT2_F) << 16;
  }
  return bits;
}

PortNumber selected_port(Mad request) {
  return static_cast<PortNumber>(mad_get_field(payload_of(request), 0, IB_PC_PORT_SELECT_F));
}

std::uint64_t narrow_limit(CounterId counter) {
  const auto wire = std::ranges::find(wire_registers(), counter, &WireRegister::counter);
  return wire->width == 64 ? 0 : (std::uint64_t{1} << wire->width) - 1;
}

std::uint64_t narrow_register(ModelPort& port, CounterId counter, Instant now) {
  const Tally& tally = port.tally(counter);
  return std::min(tally.truth(now) - tally.narrow_cleared_at, narrow_limit(counter));
}

std::uint64_t wide_register(const Agent& agent, ModelPort& port, CounterId counter, Instant now) {
  static const CounterId first_traffic = counter_named("transmit_bytes");
  const Tally& tally = port.tally(counter);
  if (tally.wide_garbage) return *tally.wide_garbage;
  if (agent.dead_wide_errors && counter < first_traffic) return 0;
  const std::uint64_t count = tally.truth(now) - tally.wide_cleared_at;
  const bool sticks = agent.wide_errors_stick && counter < first_traffic;
  return sticks ? std::min(count, narrow_limit(counter)) : count;
}

void clear_narrow_register(const Agent& agent, ModelPort& port, CounterId counter, Instant now) {
  clear(agent, port.tally(counter), false, now);
}

void falsify_an_error_register(Mad& reply, Dice& dice) {
  std::vector<WireRegister> candidates;
  std::ranges::copy_if(wire_registers(), std::back_inserter(candidates), [&](const auto& wire) {
    return static_cast<std::uint16_t>(wire.attribute) == reply.attribute() &&
           !counter_table()[wire.counter].is_stamped();
  });
  if (candidates.empty()) return;
  const WireRegister wire = dice.pick(candidates);
  const std::uint64_t highest = (std::uint64_t{1} << std::min(wire.width, 32)) - 1;
  put(reply, wire, dice.chance(0.5) ? highest : dice.below(highest));
}

Mad answer_performance(ModelNode& node, PortNumber arrival, const Mad& request, Instant now) {
  const auto attribute = static_cast<PerformanceAttribute>(request.attribute());
  const Agent& agent = node.agent;
  const bool has_extended = (agent.capabilities & (kAllWideTraffic | kNoIetfTraffic)) != 0;
  if (node.booting || node.unsupported.contains(attribute) ||
      (attribute == kPortCountersExtended && !has_extended)) {
    return reply_to(request, status::kUnsupported);
  }
  if (attribute == kClassPortInfo) {
    Mad reply = reply_to(request);
    mad_set_field(payload_of(reply), 0, IB_CPI_CAPMASK_F, agent.capabilities);
    mad_set_field(payload_of(reply), 0, IB_CPI_CAPMASK2_F, agent.wide_errors ? 0x2 : 0);
    mad_set_field(payload_of(reply), 0, IB_CPI_RESP_TIME_VALUE_F, 18);
    return reply;
  }
  const PortNumber number = selected_port(request);
  const bool on_switch = number <= node.port_count() && (number != 0 || node.enhanced_port0);
  if (node.is_switch() || node.has_planes ? !on_switch : number != arrival) {
    return reply_to(request, status::kInvalidValue);
  }
  if (attribute == kPortSamplesControl) {
    Mad reply = reply_to(request);
    mad_set_field(payload_of(reply), 0, IB_PSC_PORT_SELECT_F, number);
    mad_set_field(payload_of(reply), 0, IB_PSC_TICK_F, node.tick);
    return reply;
  }
  return answer_counters(agent, node.ports[number], request, now);
}

}  // namespace ibfabric::model
