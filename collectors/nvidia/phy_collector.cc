#include <fmt/format.h>

#include <cmath>

#include "collectors/nvidia/complaints.h"
#include "collectors/nvidia/group_totals.h"
#include "collectors/nvidia/port_register_collector.h"
#include "collectors/nvidia/readings_report.h"
#include "collectors/nvidia/specs.h"
#include "fabric/nvidia/phy.h"

namespace ibfabric {
namespace nvidia {
namespace {

constexpr auto kPhyMetrics = std::to_array<MetricSpec>({
    {"infiniband_port_phy_received_bits_total", MetricType::kCounter, &kPhyCollector, "",
     "Bits received, idle ones too. An error counter's rate over this one's is a bit error rate."},
    {"infiniband_port_phy_corrected_bits_total", MetricType::kCounter, &kPhyCollector, "",
     "Bits that FEC corrected. Some are normal from HDR up."},
    {"infiniband_port_phy_effective_errors_total", MetricType::kCounter, &kPhyCollector, "",
     "Errors left after FEC."},
    {"infiniband_port_phy_symbol_errors_total", MetricType::kCounter, &kPhyCollector, "",
     "Errors left after FEC and retransmission."},
    {"infiniband_port_phy_sent_codewords_total", MetricType::kCounter, &kPhyCollector, "",
     "Codewords sent, on a link that retransmits."},
    {"infiniband_port_phy_resent_codewords_total", MetricType::kCounter, &kPhyCollector, "",
     "Codewords sent again. Their share is bandwidth lost."},
    {"infiniband_port_last_down_info", MetricType::kInfo, &kPhyCollector, "reason,side",
     "Why the link last went down, and whether this end or the remote one caused it."},
});

constexpr double kFastestMillis = 1.01;
constexpr double kMostCodewordsPerMilli = 1e6;
constexpr std::uint64_t kFewestSymbolErrors = 3;
// Without the port counters, a drop between two sweeps goes unseen.
constexpr Duration kLinkRefresh = std::chrono::hours(1);

struct PhyReading {
  // In the order of kPhyMetrics.
  enum Family : std::uint8_t { kBits, kCorrected, kEffective, kSymbol, kSent, kResent, kLastDown };

  void write(std::size_t family, const Emit& emit) const {
    if (family == kLastDown) {
      if (down) emit({{"reason", down->reason}, {"side", name_of(down->side)}}, kInfoValue);
    } else if (family >= kSent) {
      if (codewords.last_read() != 0) emit({}, codewords.totals()[family - kSent]);
    } else if (bits.last_read() != 0 && (family != kEffective || has_effective_errors)) {
      emit({}, bits.totals()[family]);
    }
  }

  GroupTotals bits;
  GroupTotals codewords;
  bool has_effective_errors = false;
  std::optional<LastDown> down;
};

std::string judge_bit_errors(const GroupTotals::Counts& increase, const HealthOptions& health) {
  if (increase[PhyReading::kBits] == 0) return {};
  const auto rate = [&](std::size_t counter) {
    return static_cast<double>(increase[counter]) /
           static_cast<double>(increase[PhyReading::kBits]);
  };
  if (increase[PhyReading::kSymbol] >= kFewestSymbolErrors &&
      rate(PhyReading::kSymbol) >= std::pow(10.0, -health.symbol_ber_exponent)) {
    return fmt::format("bit error rate {:.0e} after FEC", rate(PhyReading::kSymbol));
  }
  if (rate(PhyReading::kCorrected) >= std::pow(10.0, -health.raw_ber_exponent)) {
    return fmt::format("bit error rate {:.0e} before FEC", rate(PhyReading::kCorrected));
  }
  return {};
}

GroupReading as_group(const BitCounters& read) {
  return {read.millis_since_clear,
          {read.received_bits, read.corrected_bits, read.effective_errors.value_or(0),
           read.symbol_errors}};
}

GroupReading as_group(const Retransmissions& read) {
  return {read.sent_codewords, {read.sent_codewords, read.resent_codewords}};
}

class PhyCollector final : public PortRegisterCollector {
 public:
  PhyCollector() : PortRegisterCollector(&kPhyCollector) {}

  void add_evidence(Evidence& evidence, const MonitorOptions& options) override {
    complaints_.add_to(evidence, options.reads_once);
    std::ranges::move(std::exchange(reasons_, {}), std::back_inserter(evidence.events));
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> events) override {
    revisit_changed_links(events);
    complaints_.note_sweep(*snapshot, events);
    for (const FabricEvent& event : events) {
      if (!is_link_change(event)) continue;
      for (const PortKey end : {event.port, event.peer}) {
        ports_[end].link_read.reset();
        // Each end counts a drop for itself.
        if (event.kind == EventKind::kLinkDown || (is_link_drop(event) && end == event.port)) {
          ports_[end].dropped_after = event.after;
        }
      }
    }
    auto result = std::make_shared<ReadingsReport<PhyReading>>(kPhyMetrics, snapshot);
    for (const auto& [port, phy] : ports_) {
      if (const PortRow* row = snapshot->find(port)) result->add(port.guid, row, phy.reading);
    }
    return result;
  }

  void save(MessageWriter& out) const override {
    for (const auto& [port, phy] : ports_) {
      const PhyReading& reading = *phy.reading;
      if (reading.bits.last_read() == 0) continue;
      MessageWriter entry(out, 1);
      entry.numbers(port.guid, port.port, reading.has_effective_errors);
      entry.message(4, [&](MessageWriter& part) { reading.bits.save(part); });
      entry.message(5, [&](MessageWriter& part) { reading.codewords.save(part); });
    }
    complaints_.save(out, 2);
  }

  void restore(const Message& in) override {
    in.for_each(1, [&](const Message& entry) {
      PhyReading& reading = ports_[{entry.number(1), entry.number<PortNumber>(2)}].edit();
      reading.has_effective_errors = entry.number(3) != 0;
      reading.bits.restore(entry.message(4));
      reading.codewords.restore(entry.message(5));
    });
    complaints_.restore(in, 2);
  }

 private:
  struct Phy {
    // Reports hold the reading too, so changes go into a copy. The reference is not to be kept.
    PhyReading& edit() {
      const auto copy = std::make_shared<PhyReading>(*reading);
      reading = copy;
      return *copy;
    }

    std::shared_ptr<const PhyReading> reading = std::make_shared<PhyReading>();
    bool retransmits = false;
    std::optional<Instant> link_read;         // Its mode and its last drop.
    std::optional<UnixMillis> dropped_after;  // Of a drop whose reason is still to be told.
  };

  void forget_absent(const Topology& topology) override {
    PortRegisterCollector::forget_absent(topology);
    keep_present(ports_, topology);
  }

  Task<> read_port(const PortVisit& visit) override {
    Phy& phy = ports_[visit.port];
    const bool is_link_known = phy.link_read && visit.subnet.now() < *phy.link_read + kLinkRefresh;
    if (visit.features.diagnostics && !is_link_known) co_await read_link(visit, phy);
    if (!visit.features.bit_counters) co_return;
    co_await read_bits(visit, phy);
    if (phy.retransmits) co_await read_codewords(visit, phy);
  }

  Task<> read_link(const PortVisit& visit, Phy& phy) {
    const Mad mode = co_await visit.talk.ask<Query::kLinkMode>(visit.local_port);
    const Mad last_down = co_await visit.talk.ask<Query::kLastDown>(visit.local_port);
    if (visit.talk.is_broken()) co_return;
    phy.link_read = visit.subnet.now();
    phy.retransmits = decode_link_mode(mode).value_or(LinkMode{}).retransmits;
    const std::optional<LastDown>& down = phy.edit().down = decode_last_down(last_down);
    const std::optional<UnixMillis> dropped_after = std::exchange(phy.dropped_after, std::nullopt);
    const Port* known = visit.subnet.topology().find(visit.port);
    if (!dropped_after || !down || known == nullptr) co_return;
    reasons_.push_back(
        {.kind = down->deliberate ? EventKind::kDownOnPurpose : EventKind::kDownReason,
         .port = visit.port,
         .peer = known->peer,
         .after = *dropped_after,
         .before = visit.subnet.wall_time(),
         .detail = fmt::format("{} ({} side)", down->reason, name_of(down->side))});
  }

  Task<> read_bits(const PortVisit& visit, Phy& phy) {
    Mad reply = co_await visit.talk.ask<Query::kBitCounters>(visit.local_port);
    const std::optional<BitCounters> first = decode_bit_counters(reply, visit.features);
    if (!first) co_return;
    reply = co_await visit.talk.ask<Query::kBitCounters>(visit.local_port);
    const std::optional<BitCounters> second = decode_bit_counters(reply, visit.features);
    if (!second) co_return;
    PhyReading& reading = phy.edit();
    reading.has_effective_errors = visit.features.effective_errors;
    if (visit.options.reads_once) reading.bits.show(as_group(*first), as_group(*second));
    GroupTotals& bits = visit.options.reads_once ? watched_bits_[visit.port] : reading.bits;

    const UnixMillis before = bits.last_read();
    const UnixMillis now = visit.subnet.wall_time();
    const auto increase = bits.add(as_group(*first), as_group(*second), now, kFastestMillis);
    std::string detail = increase ? judge_bit_errors(*increase, visit.options.health) : "";
    if (detail.empty()) co_return;
    const Duration hold =
        std::max(visit.options.health.error_window, 2 * visit.options.interval_of(&kPhyCollector));
    complaints_.raise(visit.port, std::move(detail), before, now, hold);
  }

  static Task<> read_codewords(const PortVisit& visit, Phy& phy) {
    Mad reply = co_await visit.talk.ask<Query::kRetransmissions>(visit.local_port);
    const std::optional<Retransmissions> first = decode_retransmissions(reply);
    if (!first) co_return;
    reply = co_await visit.talk.ask<Query::kRetransmissions>(visit.local_port);
    const std::optional<Retransmissions> second = decode_retransmissions(reply);
    if (!second) co_return;
    GroupTotals& codewords = phy.edit().codewords;
    if (visit.options.reads_once) co_return codewords.show(as_group(*first), as_group(*second));
    codewords.add(as_group(*first), as_group(*second), visit.subnet.wall_time(),
                  kMostCodewordsPerMilli);
  }

  std::map<PortKey, Phy> ports_;
  // Commands that read once export the registers' own values, so they count increases here.
  std::map<PortKey, GroupTotals> watched_bits_;
  std::vector<FabricEvent> reasons_;
  Complaints complaints_{Fault::kBitErrors};
};

}  // namespace
}  // namespace nvidia

constinit const CollectorSpec kPhyCollector = {
    .name = "phy",
    .summary = "bit errors and retransmissions on NVIDIA's ports, and why each link last dropped",
    .on_by_default = false,
    .interval = std::chrono::minutes(5),
    .interval_help = "How often bit errors are read. The reason for a drop is read at once.",
    .metrics = [] { return std::span<const MetricSpec>(nvidia::kPhyMetrics); },
    .make = make_collector<nvidia::PhyCollector>};

}  // namespace ibfabric
