#include "collectors/health/health_collector.h"

#include "collectors/collector.h"
#include "collectors/health/verdicts.h"
#include "collectors/links/link_names.h"

namespace ibfabric {
namespace {

constexpr MetricSpec health_spec(std::string_view name, std::string_view labels,
                                 std::string_view help, Profiles profiles = Profiles::kBoth) {
  return {name, MetricType::kGauge, &kHealthCollector, labels, help, profiles};
}

constexpr MetricSpec kLinkFault = health_spec(
    "infiniband_link_fault",
    "node_name,node_type,remote_node_name,remote_node_type,host,panel,remote_panel,fault",
    "Present for each fault of a link, from the same end as infiniband_link_info.");
constexpr MetricSpec kLinkVerdict = health_spec(
    "infiniband_link_verdict",
    "node_name,node_type,remote_node_name,remote_node_type,host,panel,remote_panel,fault,faults,"
    "action,serial_number",
    "Present once for a link that has faults: the worst, all of them, what to do, and its cable.");
constexpr MetricSpec kLinkDrops =
    health_spec("infiniband_link_recent_drops", "",
                "Drops within the flap window that no reboot explains, where there are any.");
constexpr MetricSpec kRecentErrors =
    health_spec("infiniband_port_recent_errors", "counter",
                "Errors within the error window, and discards within 15 minutes, that no drop "
                "explains, where there are any.");
constexpr MetricSpec kErrorsFound = health_spec(
    "infiniband_port_errors_found", "counter",
    "What an error register held at its first reading, where that was not 0.", Profiles::kFull);
constexpr MetricSpec kSwitchUnreachable = health_spec(
    "infiniband_switch_unreachable", "guid,node_name",
    "The links that an unreachable switch takes with it. Switches behind it have no series.");
constexpr MetricSpec kHostLinks = health_spec("infiniband_host_links", "host,state",
                                              "A host's links that are healthy, faulty and down.");
constexpr MetricSpec kHostOff =
    health_spec("infiniband_host_off", "guid,host",
                "Present while all of a host's links are down, and no switch explains that. The "
                "GUID is its first adapter's.");
constexpr MetricSpec kHostPortFault =
    health_spec("infiniband_host_port_fault", "device,port,guid,fault",
                "Present for each fault of one of this host's own ports, from sysfs.");
constexpr MetricSpec kHostPortVerdict = health_spec(
    "infiniband_host_port_verdict", "device,port,guid,fault,faults,action",
    "Present once for such a port that has faults: the worst, all of them, and what to do.");
constexpr std::array kHealthSpecs = {kLinkFault,     kLinkVerdict,       kLinkDrops, kRecentErrors,
                                     kErrorsFound,   kSwitchUnreachable, kHostLinks, kHostOff,
                                     kHostPortFault, kHostPortVerdict};

constexpr std::uint64_t kHolds = 1;

class HealthReport final : public Report {
 public:
  explicit HealthReport(std::shared_ptr<const FabricSnapshot> snapshot)
      : snapshot_(std::move(snapshot)), verdicts_(*snapshot_->verdicts) {}

  void write(MetricSink& sink) const override {
    write_faults(sink);
    write_counts(sink);
    write_machines(sink);
  }

 private:
  void write_faults(MetricSink& sink) const {
    for (const MetricSpec* spec : {&kLinkFault, &kLinkVerdict}) {
      if (!sink.family(*spec)) continue;
      for (const LinkVerdict* link : verdicts_.faulty) {
        const LinkNames names(link->labels, link->node, link->far_node);
        const std::string all = link->history.fault_names();
        for (const LinkFault& fault : link->history.faults()) {
          std::vector<Label> labels = names.labels();
          labels.push_back({"fault", spec_of(fault.fault).name});
          if (spec == &kLinkVerdict) {
            labels.insert(labels.end(), {{"faults", all},
                                         {"action", spec_of(fault.fault).action},
                                         {"serial_number", verdicts_.serial_number(link->labels)}});
          }
          sink.port_sample(link->labels, labels, kHolds);
          if (spec == &kLinkVerdict) break;
        }
      }
    }
  }

  void write_counts(MetricSink& sink) const {
    if (sink.family(kLinkDrops)) {
      for (const LinkVerdict& link : verdicts_.links) {
        const auto drops = static_cast<std::uint64_t>(link.history.counted_drops());
        if (drops != 0) sink.port_sample(link.labels, {}, drops);
      }
    }
    if (sink.family(kRecentErrors)) {
      for (const LinkVerdict& link : verdicts_.links) {
        const PortLabels& near = link.labels;
        const PortLabels far{near.peer, near.key, near.peer_name, near.name};
        for (const auto& [end, counter, count] : link.history.counted_errors()) {
          sink.port_sample(end == End::kNear ? near : far, {{"counter", register_name(counter)}},
                           count);
        }
      }
    }
    if (!sink.family(kErrorsFound)) return;
    for (const RegisterNote& note : snapshot_->notes) {
      if (note.found == 0) continue;
      sink.port_sample(snapshot_->ports[note.row].labels(),
                       {{"counter", register_name(note.counter)}}, note.found);
    }
  }

  void write_machines(MetricSink& sink) const {
    if (sink.family(kSwitchUnreachable)) {
      for (const auto& [node, links] : verdicts_.switches) {
        sink.node_sample(node->guid, {{"node_name", node->name}},
                         static_cast<std::uint64_t>(links));
      }
    }
    if (sink.family(kHostLinks)) {
      for (const HostVerdict& host : verdicts_.hosts) {
        if (host.node->host.empty()) continue;
        for (const auto& [state, links] :
             {std::pair("healthy", host.healthy), {"faulty", host.faulty}, {"down", host.down}}) {
          sink.sample({{"host", host.node->host}, {"state", state}},
                      static_cast<std::uint64_t>(links));
        }
      }
    }
    if (!sink.family(kHostOff)) return;
    for (const HostVerdict& host : verdicts_.hosts) {
      if (host.is_off()) sink.node_sample(host.node->guid, {{"host", host.node->host}}, kHolds);
    }
  }

  std::shared_ptr<const FabricSnapshot> snapshot_;
  const Verdicts& verdicts_;
};

class HostHealthReport final : public Report {
 public:
  explicit HostHealthReport(std::vector<HostPortVerdict> ports) : ports_(std::move(ports)) {}

  void write(MetricSink& sink) const override {
    for (const MetricSpec* spec : {&kHostPortFault, &kHostPortVerdict}) {
      if (!sink.family(*spec)) continue;
      for (const HostPortVerdict& port : ports_) {
        const std::string guid = port.guid != 0 ? format_guid(port.guid) : "";
        const std::string all = port.history.fault_names();
        for (const LinkFault& fault : port.history.faults()) {
          const std::array<Label, 6> labels = {{{"device", port.device},
                                                {"port", port.port},
                                                {"guid", guid},
                                                {"fault", spec_of(fault.fault).name},
                                                {"faults", all},
                                                {"action", spec_of(fault.fault).action}}};
          sink.sample(Labels(labels.data(), spec->label_names().size()), kHolds);
          if (spec == &kHostPortVerdict) break;
        }
      }
    }
  }

 private:
  std::vector<HostPortVerdict> ports_;
};

}  // namespace

constinit const CollectorSpec kHealthCollector = {
    .name = "health",
    .summary = "the verdict on each link, switch and host",
    .metrics = [] { return std::span<const MetricSpec>(kHealthSpecs); },
    .make = make_collector<ReportingCollector<HealthReport>>};

std::shared_ptr<const Report> make_host_health_report(std::vector<HostPortVerdict> ports) {
  return std::make_shared<HostHealthReport>(std::move(ports));
}

}  // namespace ibfabric
