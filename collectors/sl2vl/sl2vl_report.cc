#include "collectors/sl2vl/sl2vl_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "collectors/sl2vl/sl2vl_collector.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kMapInfo{"infiniband_port_sl2vl_info", MetricType::kInfo, &kSl2vlCollector,
                              "in_ports,map",
                              "A distinct SL-to-VL map of this output port, as one hex digit "
                              "for each SL from 0, and the input ports read with it."};
constexpr MetricSpec kOperationalVls{"infiniband_port_operational_vls", MetricType::kGauge,
                                     &kSl2vlCollector, "", "Data virtual lanes in operation."};
constexpr MetricSpec kUnusableLevels{"infiniband_port_sl2vl_unusable", MetricType::kGauge,
                                     &kSl2vlCollector, "sls,reason",
                                     "Present while these service levels map to VL 15 (dropped) or "
                                     "to a VL that is not_operational, from any input."};
constexpr MetricSpec kMapChanges{"infiniband_port_sl2vl_changes_total", MetricType::kCounter,
                                 &kSl2vlCollector, "",
                                 "Times that this output port's maps were found changed."};
constexpr MetricSpec kTablesInFabric{
    "infiniband_sl2vl_tables", MetricType::kGauge, &kSl2vlCollector, "",
    "SL-to-VL tables of all Active ports: one for an adapter's, one "
    "for each input for a switch's."};
constexpr MetricSpec kTablesRead{"infiniband_sl2vl_tables_read", MetricType::kGauge,
                                 &kSl2vlCollector, "", "How many of those tables are known."};

// "0-3,5,8-9", from rising numbers.
std::string format_ranges(const std::vector<std::uint8_t>& numbers) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    if (first > 0) text += ',';
    text += std::to_string(numbers[first]);
    if (last > first) text += '-' + std::to_string(numbers[last]);
  }
  return text;
}

void write_levels_on_vls(MetricSink& sink, const PortRow& row, const InputsByMap& maps,
                         unsigned lowest, unsigned highest, std::string_view reason) {
  std::vector<std::uint8_t> levels;
  for (std::uint8_t level = 0; level < kServiceLevels; ++level) {
    const bool affected = std::ranges::any_of(maps, [&](const auto& entry) {
      const unsigned vl = vl_of(entry.first, level);
      return vl >= lowest && vl <= highest;
    });
    if (affected) levels.push_back(level);
  }
  if (levels.empty()) return;
  sink.port_sample(row.labels(), {{"sls", format_ranges(levels)}, {"reason", reason}},
                   std::uint64_t{1});
}

}  // namespace

template <class Visit>
void Sl2vlReport::visit_mapped_ports(Visit visit) const {
  auto output = outputs_->begin();
  for (const PortRow& row : snapshot_->ports) {
    while (output != outputs_->end() && output->port < row.key()) ++output;
    if (output != outputs_->end() && output->port == row.key()) visit(row, *output);
  }
}

void Sl2vlReport::write(MetricSink& sink) const {
  if (sink.family(kMapInfo)) {
    visit_mapped_ports([&](const PortRow& row, const OutputMaps& output) {
      if (!has_settled_tables(*row.port)) return;
      for (const auto& [map, inputs] : *output.maps) {
        sink.port_sample(
            row.labels(),
            {{"in_ports", format_ranges(inputs)}, {"map", fmt::format("{:016x}", map)}},
            std::uint64_t{1});
      }
    });
  }
  if (sink.family(kOperationalVls)) {
    for (const PortRow& row : snapshot_->ports) {
      const std::uint64_t vls = row.port->link.operational_vls;
      if (row.port->link.active() && vls > 0) sink.port_sample(row.labels(), {}, vls);
    }
  }
  if (sink.family(kUnusableLevels)) {
    visit_mapped_ports([&](const PortRow& row, const OutputMaps& output) {
      if (!has_settled_tables(*row.port)) return;
      write_levels_on_vls(sink, row, *output.maps, kDroppingVl, kDroppingVl, "dropped");
      if (const unsigned vls = row.port->link.operational_vls; vls > 0) {
        write_levels_on_vls(sink, row, *output.maps, vls, kDroppingVl - 1, "not_operational");
      }
    });
  }
  if (sink.family(kMapChanges)) {
    visit_mapped_ports([&](const PortRow& row, const OutputMaps& output) {
      sink.port_sample(row.labels(), {}, output.changes);
    });
  }
  write_coverage(sink);
}

void Sl2vlReport::write_coverage(MetricSink& sink) const {
  if (sink.family(kTablesInFabric)) {
    std::uint64_t tables = 0;
    for (const PortRow& row : snapshot_->ports) {
      if (has_settled_tables(*row.port)) tables += tables_per_output(*row.node);
    }
    sink.sample({}, tables);
  }
  if (sink.family(kTablesRead)) {
    std::uint64_t tables = 0;
    visit_mapped_ports([&](const PortRow& row, const OutputMaps& output) {
      if (has_settled_tables(*row.port)) tables += output.tables();
    });
    sink.sample({}, tables);
  }
}

std::span<const MetricSpec> sl2vl_metrics() {
  static constexpr std::array kSpecs = {kMapInfo,    kOperationalVls, kUnusableLevels,
                                        kMapChanges, kTablesInFabric, kTablesRead};
  return kSpecs;
}

}  // namespace ibfabric
