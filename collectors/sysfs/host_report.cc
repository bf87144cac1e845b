#include "collectors/sysfs/host_report.h"

#include <fmt/format.h>

#include <deque>
#include <string>

#include "collectors/counting/running_total.h"
#include "collectors/registry.h"
#include "collectors/sysfs/counter_files.h"

namespace ibfabric {
namespace {

constexpr MetricSpec host_metric(std::string_view name, MetricType type, std::string_view labels,
                                 std::string_view help) {
  return {name, type, &kSysfsCollector, labels, help};
}

constexpr std::string_view kHostPortLabels = "device,port,guid";
constexpr std::string_view kHostFileLabels = "device,port,guid,counter";

constexpr MetricSpec kHostDevices =
    host_metric("infiniband_host_devices", MetricType::kGauge, "",
                "RDMA devices of this host that pass the device filters.");
constexpr MetricSpec kHostDeviceInfo = host_metric(
    "infiniband_host_device_info", MetricType::kInfo,
    "device,guid,firmware,board_id,model,pci_address,description", "An RDMA device of this host.");
constexpr MetricSpec kHostDeviceStalled = host_metric(
    "infiniband_host_device_stalled", MetricType::kGauge, "device,guid",
    "Present while a read of this device has not returned, so that its totals stand still.");
constexpr MetricSpec kHostPortUp = host_metric("infiniband_host_port_up", MetricType::kGauge,
                                               kHostPortLabels, "1 while the port is Active.");
constexpr MetricSpec kHostPortInfo = host_metric("infiniband_host_port_info", MetricType::kInfo,
                                                 "device,port,guid,state,physical_state,link_layer",
                                                 "State and link layer of the port.");
constexpr MetricSpec kHostPortRate =
    host_metric("infiniband_host_port_rate_bytes_per_second", MetricType::kGauge, kHostPortLabels,
                "Usable data rate, while the link is up.");
constexpr MetricSpec kHostPortSaturated =
    host_metric("infiniband_host_port_register_saturated", MetricType::kGauge, kHostFileLabels,
                "Present while a stuck register is losing counts for this counter.");
constexpr MetricSpec kHostOtherEvents =
    host_metric("infiniband_host_port_other_events_total", MetricType::kCounter, kHostFileLabels,
                "Files in counters/ and counters_ext/ that have no metric of their own.");
constexpr MetricSpec kHostHardwareEvents =
    host_metric("infiniband_host_hw_events_total", MetricType::kCounter, kHostFileLabels,
                "The driver's counters in hw_counters/. Those of the whole device have no port.");
constexpr MetricSpec kHostHardwareValue =
    host_metric("infiniband_host_hw_value", MetricType::kGauge, kHostFileLabels,
                "Files in hw_counters/ that hold a level and not a count.");
constexpr MetricSpec kHostDiagnosticEvents =
    host_metric("infiniband_host_diag_events_total", MetricType::kCounter, "device,guid,counter",
                "The transport diagnostics of mlx4, in diag_counters/.");

struct StandardFamily {
  const CounterRow* row;
  MetricSpec spec;
};

const std::vector<StandardFamily>& standard_families() {
  static std::deque<std::string> names;
  static const std::vector<StandardFamily> families = [] {
    std::vector<StandardFamily> list;
    for (const CounterRow& row : counter_table()) {
      if (row.sysfs_name.empty()) continue;
      names.push_back(fmt::format("infiniband_host_port_{}_total", row.name));
      list.push_back(
          {&row, host_metric(names.back(), MetricType::kCounter, kHostPortLabels, row.help)});
    }
    return list;
  }();
  return families;
}

template <class Write>
void write_host_family(MetricSink& sink, const MetricSpec& spec,
                       const std::vector<DeviceReading>& devices, Write write) {
  if (!sink.family(spec)) return;
  for (const DeviceReading& device : devices) {
    write(device, device.guid != 0 ? format_guid(device.guid) : std::string());
  }
}

// Null for a standard counter, and for a level that is no longer known.
const MetricSpec* driver_family_of(const DeviceReading& device, const FileReading& file) {
  if (file.folder == CounterFolder::kDiagnostic) return &kHostDiagnosticEvents;
  if (file.folder == CounterFolder::kPort) {
    return standard_counter(file) == nullptr ? &kHostOtherEvents : nullptr;
  }
  if (behaviour_of(file) != FileBehaviour::kGauge) return &kHostHardwareEvents;
  return device.stalled ? nullptr : &kHostHardwareValue;
}

constexpr std::uint64_t kHostFlag = 1;

}  // namespace

void HostReport::write(MetricSink& sink) const {
  write_devices(sink);
  write_ports(sink);
  write_standard_counters(sink);
  write_driver_counters(sink);
}

void HostReport::write_devices(MetricSink& sink) const {
  if (sink.family(kHostDevices)) sink.sample({}, std::uint64_t{devices_.size()});
  write_host_family(sink, kHostDeviceInfo, devices_, [&](const auto& device, const auto& guid) {
    sink.sample({{"device", device.name},
                 {"guid", guid},
                 {"firmware", device.firmware},
                 {"board_id", device.board_id},
                 {"model", device.model},
                 {"pci_address", device.pci_address},
                 {"description", device.description}},
                kHostFlag);
  });
  write_host_family(sink, kHostDeviceStalled, devices_, [&](const auto& device, const auto& guid) {
    if (device.stalled) sink.sample({{"device", device.name}, {"guid", guid}}, kHostFlag);
  });
}

void HostReport::write_ports(MetricSink& sink) const {
  // The state of a stalled device is unknown.
  const auto write_family = [&](const MetricSpec& spec, auto write) {
    write_host_family(sink, spec, devices_, [&](const auto& device, const auto& guid) {
      if (device.stalled) return;
      for (const HostPort& port : device.ports) {
        write(port, Label{"device", device.name}, Label{"port", port.number}, Label{"guid", guid});
      }
    });
  };
  write_family(kHostPortUp, [&](const HostPort& port, auto... labels) {
    if (!port.state.empty()) sink.sample({labels...}, port.state == "active" ? kHostFlag : 0);
  });
  write_family(kHostPortInfo, [&](const HostPort& port, auto... labels) {
    sink.sample({labels...,
                 {"state", port.state},
                 {"physical_state", port.physical_state},
                 {"link_layer", port.link_layer}},
                kHostFlag);
  });
  write_family(kHostPortRate, [&](const HostPort& port, auto... labels) {
    if (port.bytes_per_second) sink.sample({labels...}, *port.bytes_per_second);
  });
}

void HostReport::write_standard_counters(MetricSink& sink) const {
  for (const StandardFamily& family : standard_families()) {
    const CounterRow& row = *family.row;
    const bool stamped = stamps_ == Stamps::kYes && row.is_stamped();
    write_host_family(sink, family.spec, devices_, [&](const auto& device, const auto& guid) {
      for (const FileReading& file : device.files) {
        if (file.folder != CounterFolder::kPort || file.name != row.sysfs_name) continue;
        sink.sample({{"device", device.name}, {"port", file.port}, {"guid", guid}},
                    scaled(file.total, row.scale()), stamped ? file.time : 0);
      }
    });
  }
  write_host_family(sink, kHostPortSaturated, devices_, [&](const auto& device, const auto& guid) {
    for (const FileReading& file : device.files) {
      if (!is_saturated(file)) continue;
      sink.sample({{"device", device.name},
                   {"port", file.port},
                   {"guid", guid},
                   {"counter", standard_counter(file)->name}},
                  kHostFlag);
    }
  });
}

void HostReport::write_driver_counters(MetricSink& sink) const {
  for (const MetricSpec* spec :
       {&kHostOtherEvents, &kHostHardwareEvents, &kHostHardwareValue, &kHostDiagnosticEvents}) {
    write_host_family(sink, *spec, devices_, [&](const auto& device, const auto& guid) {
      for (const FileReading& file : device.files) {
        if (driver_family_of(device, file) != spec) continue;
        const Label name{"device", device.name};
        const Label counter{"counter", file.name};
        if (spec == &kHostDiagnosticEvents) {
          sink.sample({name, {"guid", guid}, counter}, file.total);
        } else {
          sink.sample({name, {"port", file.port}, {"guid", guid}, counter}, file.total);
        }
      }
    });
  }
}

std::span<const MetricSpec> sysfs_metrics() {
  static const std::vector<MetricSpec> specs = [] {
    std::vector<MetricSpec> list = {kHostDevices, kHostDeviceInfo, kHostDeviceStalled,
                                    kHostPortUp,  kHostPortInfo,   kHostPortRate};
    for (const StandardFamily& family : standard_families()) list.push_back(family.spec);
    list.insert(list.end(), {kHostPortSaturated, kHostOtherEvents, kHostHardwareEvents,
                             kHostHardwareValue, kHostDiagnosticEvents});
    return list;
  }();
  return specs;
}

}  // namespace ibfabric
