// The state, names and rate of every link and node, and what an unreachable switch explains.

#include <array>
#include <map>

#include "collectors/collector.h"
#include "collectors/links/findings_report.h"
#include "collectors/links/link_names.h"
#include "collectors/links/outage_causes.h"

namespace ibfabric {
namespace {

constexpr MetricSpec topology_spec(std::string_view name, MetricType type, std::string_view labels,
                                   std::string_view help, Profiles profiles = Profiles::kBoth) {
  return {name, type, &kLinksCollector, labels, help, profiles};
}

constexpr MetricSpec kPortUpSpec =
    topology_spec("infiniband_port_up", MetricType::kGauge, "",
                  "1 while the link is Active and a route from the exporter leads to it.");
constexpr MetricSpec kPortInfoSpec = topology_spec(
    "infiniband_port_info", MetricType::kInfo,
    "node_name,node_type,remote_node_name,remote_node_type,host,panel,remote_panel,width,speed",
    "The names at both ends of a port's link. Width and speed are empty while down.");
constexpr MetricSpec kLinkInfoSpec =
    topology_spec("infiniband_link_info", MetricType::kInfo,
                  "node_name,node_type,remote_node_name,remote_node_type,host,panel,remote_panel",
                  "One for each link, from its switch end or else from its lower end.");
constexpr MetricSpec kPortRateSpec =
    topology_spec("infiniband_port_rate_bytes_per_second", MetricType::kGauge, "",
                  "The link's usable data rate in each direction.");
constexpr MetricSpec kLastReadSpec =
    topology_spec("infiniband_port_last_read_timestamp_seconds", MetricType::kGauge, "",
                  "When the port last answered.", Profiles::kFull);
constexpr MetricSpec kPeerSilentSpec =
    topology_spec("infiniband_port_peer_silent", MetricType::kGauge, "",
                  "Present while the link is up and its far end does not answer.");
constexpr MetricSpec kPortExplainedSpec =
    topology_spec("infiniband_port_explained", MetricType::kGauge, "cause_guid",
                  "Present while the link leads to or lies behind an unreachable switch.");
constexpr MetricSpec kNodeUpSpec =
    topology_spec("infiniband_node_up", MetricType::kGauge, "guid,node_name,node_type",
                  "1 while a link leads to the node and it answers.");
constexpr MetricSpec kNodeUnreadSpec =
    topology_spec("infiniband_node_unread", MetricType::kGauge, "guid,node_name,node_type",
                  "Present while the node is up but its counters cannot be read.");
constexpr MetricSpec kNodeExplainedSpec =
    topology_spec("infiniband_node_explained", MetricType::kGauge, "guid,cause_guid",
                  "Present while the node is cut off behind an unreachable switch.");

constexpr std::uint64_t kPresent = 1;

class TopologyReport final : public Report {
 public:
  explicit TopologyReport(std::shared_ptr<const FabricSnapshot> snapshot)
      : snapshot_(std::move(snapshot)), causes_(find_outage_causes(*snapshot_)) {}

  void write(MetricSink& sink) const override {
    write_states(sink);
    write_names(sink);
    write_nodes(sink);
    snapshot_->findings->write(sink);
  }

 private:
  template <class Write>
  void for_each_port(MetricSink& sink, const MetricSpec& spec, Write write_port) const {
    if (!sink.family(spec)) return;
    for (const PortRow& row : snapshot_->ports) write_port(row);
  }

  void write_states(MetricSink& sink) const {
    for_each_port(sink, kPortUpSpec, [&](const PortRow& row) {
      if (row.port->link.state == PortState::kUnknown) return;
      sink.port_sample(row.labels(), {}, static_cast<std::uint64_t>(row.port->link.active()));
    });
    for_each_port(sink, kPortRateSpec, [&](const PortRow& row) {
      if (const auto rate = row.port->link.rate()) sink.port_sample(row.labels(), {}, *rate);
    });
    for_each_port(sink, kLastReadSpec, [&](const PortRow& row) {
      if (row.last_read != 0)
        sink.port_sample(row.labels(), {}, static_cast<double>(row.last_read) / 1e3);
    });
    for_each_port(sink, kPeerSilentSpec, [&](const PortRow& row) {
      if (is_peer_silent(row)) sink.port_sample(row.labels(), {}, kPresent);
    });
    if (causes_.empty()) return;
    for_each_port(sink, kPortExplainedSpec, [&](const PortRow& row) {
      if (const std::optional<Guid> cause = outage_cause(causes_, row)) {
        sink.port_sample(row.labels(), {{"cause_guid", format_guid(*cause)}}, kPresent);
      }
    });
  }

  void write_names(MetricSink& sink) const {
    const auto names_of = [](const PortRow& row) {
      return LinkNames(row.labels(), row.node, row.peer != nullptr ? row.peer->node : nullptr);
    };
    for_each_port(sink, kPortInfoSpec, [&](const PortRow& row) {
      const LinkStatus& link = row.port->link;
      const LinkNames names = names_of(row);
      std::vector<Label> labels = names.labels();
      labels.insert(labels.end(), {{"width", link.physically_up() ? name_of(link.width) : ""},
                                   {"speed", link.physically_up() ? name_of(link.speed) : ""}});
      sink.port_sample(row.labels(), labels, kPresent);
    });
    for_each_port(sink, kLinkInfoSpec, [&](const PortRow& row) {
      if (!is_primary_end(row)) return;
      const LinkNames names = names_of(row);
      const std::vector<Label> labels = names.labels();
      sink.port_sample(row.labels(), labels, kPresent);
    });
  }

  void write_nodes(MetricSink& sink) const {
    if (sink.family(kNodeUpSpec)) {
      for (const auto& [guid, node] : snapshot_->topology->nodes) {
        sink.node_sample(guid, {{"node_name", node.name}, {"node_type", name_of(node.type)}},
                         static_cast<std::uint64_t>(snapshot_->is_reachable(node)));
      }
    }
    const Node* last = nullptr;
    for_each_port(sink, kNodeUnreadSpec, [&](const PortRow& row) {
      if (!row.unread || std::exchange(last, row.node) == row.node) return;
      sink.node_sample(last->guid, {{"node_name", last->name}, {"node_type", name_of(last->type)}},
                       kPresent);
    });
    if (!sink.family(kNodeExplainedSpec)) return;
    for (const auto& [guid, cause] : causes_) {
      if (guid != cause) sink.node_sample(guid, {{"cause_guid", format_guid(cause)}}, kPresent);
    }
  }

  std::shared_ptr<const FabricSnapshot> snapshot_;
  std::map<Guid, Guid> causes_;
};

std::span<const MetricSpec> links_metrics() {
  static const auto specs = [] {
    std::vector all = {kPortUpSpec,     kPortInfoSpec,     kLinkInfoSpec,      kPortRateSpec,
                       kLastReadSpec,   kPeerSilentSpec,   kPortExplainedSpec, kNodeUpSpec,
                       kNodeUnreadSpec, kNodeExplainedSpec};
    std::ranges::copy(findings_metrics(), std::back_inserter(all));
    return all;
  }();
  return specs;
}

}  // namespace

constinit const CollectorSpec kLinksCollector = {
    .name = "links",
    .summary = "state, names, rate and health of links and nodes",
    .metrics = links_metrics,
    .make = make_collector<ReportingCollector<TopologyReport>>};

}  // namespace ibfabric
