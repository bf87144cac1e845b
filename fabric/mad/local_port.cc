#include "fabric/mad/local_port.h"

#include <endian.h>
#include <fmt/format.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "fabric/file_descriptor.h"

namespace ibfabric {
namespace {

constexpr std::uint32_t kSubnetManagementDisabled = 0x400;

// A file of the adapter's PCI function, or nothing.
std::string pci_file(std::string_view device, std::string_view name) {
  return read_sysfs_file(fmt::format("/sys/class/infiniband/{}/device/{}", device, name))
      .value_or("");
}

// Not every function of a bridge has the mark, so it counts for the whole card. Linux lets only
// root read it.
void mark_nvlink_bridges(std::vector<LocalPort>& ports) {
  const auto card_of = [](const LocalPort& port) {
    const std::string uevent = pci_file(port.device, "uevent");
    const std::size_t slot = uevent.find("PCI_SLOT_NAME=");
    return slot == std::string::npos ? port.device
                                     : uevent.substr(slot, uevent.find('.', slot) - slot);
  };
  std::set<std::string> bridges;
  for (const LocalPort& port : ports) {
    if (port.is_infiniband &&
        pci_file(port.device, "vpd").find("SMDL=SW_MNG") != std::string::npos) {
      bridges.insert(card_of(port));
    }
  }
  for (LocalPort& port : ports) port.is_nvlink_bridge = bridges.contains(card_of(port));
}

LocalPort describe_local_port(const umad_port_t& port) {
  const std::string_view link_layer = port.link_layer;
  return {
      .device = port.ca_name,
      .number = port.portnum,
      .port_guid = be64toh(port.port_guid),
      .is_infiniband = link_layer == "InfiniBand" || link_layer == "IB",
      .state = static_cast<PortState>(std::min(port.state, unsigned{4})),
      .has_smi = (be32toh(port.capmask) & kSubnetManagementDisabled) == 0,
      .p_keys = {port.pkeys, port.pkeys + port.pkeys_size},
      .is_virtual = !pci_file(port.ca_name, "physfn/uevent").empty(),
  };
}

// The ports that share a port GUID with `port` are its other half on an XDR adapter.
const LocalPort* find_half(const std::vector<LocalPort>& ports, const LocalPort& port, bool smi) {
  if (port.has_smi == smi) return &port;
  const auto half = std::ranges::find_if(ports, [&](const LocalPort& other) {
    return other.has_smi == smi && other.is_infiniband && other.port_guid == port.port_guid;
  });
  return half == ports.end() ? nullptr : &*half;
}

PortChoice try_port(const std::vector<LocalPort>& ports, const LocalPort& port,
                    const AccessOptions& options) {
  const auto refuse = [&](std::string_view why) {
    return PortChoice{.problem = fmt::format("{} port {} {}", port.device, port.number, why)};
  };
  if (!port.is_infiniband) {
    return refuse("has an Ethernet link layer (for RoCE counters, use --mode=host)");
  }
  if (port.is_nvlink_bridge && options.device.empty()) {
    return refuse("leads to this host's own NVLink switches (--fabric.device can still name it)");
  }
  const LocalPort* subnet = find_half(ports, port, true);
  const LocalPort* gsi_half = find_half(ports, port, false);
  const LocalPort& performance = gsi_half != nullptr ? *gsi_half : port;
  if (performance.state <= PortState::kDown) return refuse("is down (check its cable)");
  if (performance.state != PortState::kActive) {
    return refuse("is up but not Active (check that a subnet manager is running)");
  }
  if (subnet == nullptr && port.is_virtual) {
    return refuse("cannot send subnet management packets (run on a physical function)");
  }
  if (subnet == nullptr) {
    return refuse(fmt::format(
        "cannot send subnet management packets and has no SMI device (on XDR, run 'rdma dev add "
        "smi0 type SMI parent {}'; a virtual machine needs the whole adapter)",
        port.device));
  }
  if (std::ranges::count(performance.p_keys, options.p_key) == 0) {
    return refuse(
        fmt::format("lacks P_Key {:#06x} (make this host a full member of that partition, or set "
                    "--fabric.p-key)",
                    options.p_key));
  }
  PortChoice choice{*subnet, performance};
  for (const LocalPort& other : ports) {
    const bool is_chosen = other.port_guid == port.port_guid;
    if (is_chosen || !other.is_infiniband || other.state != PortState::kActive) continue;
    choice.passed_over +=
        fmt::format("{}{} port {}{}", choice.passed_over.empty() ? "" : ", ", other.device,
                    other.number, other.is_nvlink_bridge ? " (NVLink bridge)" : "");
  }
  return choice;
}

}  // namespace

std::vector<LocalPort> list_local_ports() {
  std::vector<LocalPort> ports;
  std::array<char[UMAD_CA_NAME_LEN], 256> names{};  // NOLINT(modernize-avoid-c-arrays)
  const int count = umad_get_cas_names(names.data(), names.size());
  for (int i = 0; i < count; ++i) {
    umad_ca_t device{};
    if (umad_get_ca(names[i], &device) < 0) continue;
    for (const umad_port_t* port : device.ports) {
      if (port != nullptr) ports.push_back(describe_local_port(*port));
    }
    umad_release_ca(&device);
  }
  mark_nvlink_bridges(ports);
  return ports;
}

PortChoice choose_ports(const std::vector<LocalPort>& ports, const AccessOptions& options) {
  if (ports.empty()) {
    return {.problem =
                "no InfiniBand device found: check that the adapter's driver is loaded and that "
                "/sys/class/infiniband lists it"};
  }
  std::string refusals;
  std::string present;
  for (const LocalPort& port : ports) {
    present += fmt::format("{}{} port {}", present.empty() ? "" : ", ", port.device, port.number);
    if (!options.device.empty() && port.device != options.device) continue;
    if (options.port && port.number != *options.port) continue;
    PortChoice choice = try_port(ports, port, options);
    if (choice.problem.empty()) return choice;
    refusals += (refusals.empty() ? "" : "; ") + choice.problem;
  }
  if (refusals.empty()) {
    return {.problem =
                "no port matches --fabric.device and --fabric.port: this host has " + present};
  }
  return {.problem = "no usable InfiniBand port: " + refusals};
}

}  // namespace ibfabric
