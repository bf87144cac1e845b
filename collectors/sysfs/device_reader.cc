#include "collectors/sysfs/device_reader.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "collectors/counting/running_total.h"
#include "collectors/sysfs/counter_files.h"
#include "collectors/text/text_file.h"
#include "fabric/topology/link_rate.h"

namespace ibfabric {
namespace {

bool matches_any(const std::string& name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

// "4: ACTIVE" becomes "active", and "5: LinkUp" becomes "linkup".
std::string state_name(const std::optional<std::string>& text) {
  if (!text) return {};
  return lower_case(trim(std::string_view(*text).substr(text->find(':') + 1)));
}

// From "40 Gb/sec (4X QDR)". On InfiniBand that number includes the line coding of SDR to FDR,
// and older kernels leave out "SDR". On other link layers only the number means anything.
std::optional<std::uint64_t> usable_rate(const std::string& text, bool is_infiniband) {
  const std::size_t open = text.find('(');
  if (is_infiniband && open != std::string::npos) {
    std::string_view rest = std::string_view(text).substr(open + 1);
    rest = rest.substr(0, rest.find(')'));
    const Width width = width_named(take_word(rest));
    const auto rate = bytes_per_second(width, rest.empty() ? Speed::kSdr : speed_named(rest));
    if (rate) return rate;
  }
  constexpr double kMostGigabits = 1e6;
  const double gigabits = std::strtod(text.c_str(), nullptr);
  if (gigabits > 0 && gigabits < kMostGigabits) return static_cast<std::uint64_t>(gigabits * 125e6);
  return std::nullopt;
}

// port_xmit_data_64 is the twin of port_xmit_data, port_unicast_rcv_packets of unicast_rcv_packets.
std::string twin_in_counters(std::string_view name) {
  constexpr std::string_view kWide = "_64";
  constexpr std::string_view kPort = "port_";
  if (name.ends_with(kWide)) name.remove_suffix(kWide.size());
  if (name.starts_with("port_unicast_") || name.starts_with("port_multicast_")) {
    name.remove_prefix(kPort.size());
  }
  return std::string(name);
}

std::string pci_address_in(std::string_view uevent) {
  constexpr std::string_view kKey = "PCI_SLOT_NAME=";
  const std::size_t key = uevent.find(kKey);
  if (key == std::string_view::npos) return {};
  uevent.remove_prefix(key + kKey.size());
  return std::string(take_word(uevent));
}

}  // namespace

std::string device_class_path(const SysfsOptions& options) {
  return options.root / "class/infiniband";
}

bool is_selected(const SysfsOptions& options, const std::string& name) {
  return !matches_any(name, options.exclude) &&
         (options.include.empty() || matches_any(name, options.include));
}

FolderListing list_devices(const SysfsOptions& options) {
  FolderListing listing = list_folder(device_class_path(options));
  std::erase_if(listing.names,
                [&](const std::string& name) { return !is_selected(options, name); });
  return listing;
}

SysfsFolder& DeviceReader::Scope::folder(const std::string& name) {
  return folders.try_emplace(name, attributes.path() + '/' + name).first->second;
}

std::vector<std::string> DeviceReader::Scope::counter_names(const std::string& folder_name) {
  std::vector<std::string> names = list_folder(folder(folder_name).path()).names;
  // These two files are not counters.
  std::erase(names, "clear_diag");
  std::erase(names, "lifespan");
  // mlx5 fetches and caches the whole set when this one is read, and for no other.
  const auto first = std::ranges::find(names, "rx_write_requests");
  if (first != names.end()) std::rotate(names.begin(), first, first + 1);
  return names;
}

void DeviceReader::Scope::read(CounterFolder kind, const std::string& folder_name,
                               const std::vector<std::string>& names,
                               std::vector<FileReading>& files) {
  const bool extended = folder_name == "counters_ext";
  const std::vector<SysfsFolder::Number> numbers = folder(folder_name).numbers(names);
  const UnixMillis time = system_time();
  const Instant instant = std::chrono::steady_clock::now();
  for (const auto& [name, value] : numbers) {
    files.push_back({kind, port, extended ? twin_in_counters(name) : name, extended, time, value,
                     value, 1, instant});
  }
}

DeviceReader::DeviceReader(const std::string& class_path, const std::string& name)
    : device_{.attributes = SysfsFolder(class_path + '/' + name)},
      identity_{.name = name},
      is_omni_path_(name.starts_with("hfi")) {}

void DeviceReader::read_identity() {
  SysfsFolder& attributes = device_.attributes;
  if (auto text = attributes.text("node_guid")) {
    std::erase(*text, ':');
    identity_.guid = parse_guid(*text).value_or(identity_.guid);
  }
  if (const auto text = attributes.text("device/uevent")) {
    identity_.pci_address = pci_address_in(*text);
    is_omni_path_ |= text->find("DRIVER=hfi") != std::string::npos;  // udev may have renamed it.
  }
  identity_.description = attributes.text("node_desc").value_or(identity_.description);
  identity_.firmware = attributes.text("fw_ver").value_or(identity_.firmware);
  identity_.board_id = attributes.text("board_id").value_or(identity_.board_id);
  identity_.model = attributes.text("hca_type").value_or(identity_.model);
}

void DeviceReader::read_port(const std::string& number, DeviceReading& reading) {
  const std::string path = device_.attributes.path() + "/ports/" + number;
  const Scope fresh{.port = number, .attributes = SysfsFolder(path)};
  Scope& scope = ports_.try_emplace(number, fresh).first->second;

  HostPort port{.number = number, .state = state_name(scope.attributes.text("state"))};
  // Some files fail only while the link is down.
  if (!port.state.empty() && port.state != scope.state) {
    scope = fresh;
    scope.state = port.state;
  }
  port.physical_state = state_name(scope.attributes.text("phys_state"));
  port.link_layer = scope.attributes.text("link_layer").value_or("");
  if (port.state != "down") {
    const std::optional<std::string> rate = scope.attributes.text("rate");
    if (rate) port.bytes_per_second = usable_rate(*rate, port.link_layer == "InfiniBand");
  }
  reading.ports.push_back(std::move(port));

  const std::vector<std::string> wide = scope.counter_names("counters_ext");
  std::vector<std::string> narrow = scope.counter_names("counters");
  for (const std::string& name : wide) std::erase(narrow, twin_in_counters(name));
  scope.read(CounterFolder::kPort, "counters_ext", wide, reading.files);
  scope.read(CounterFolder::kPort, "counters", narrow, reading.files);
  scope.read(CounterFolder::kHardware, "hw_counters", scope.counter_names("hw_counters"),
             reading.files);
}

DeviceReading DeviceReader::read() {
  read_identity();
  DeviceReading reading = identity_;
  reading.is_virtual = access((device_.attributes.path() + "/device/physfn").c_str(), F_OK) == 0;
  for (const std::string& number : list_folder(device_.attributes.path() + "/ports").names) {
    if (parse_number<unsigned>(number)) read_port(number, reading);
  }
  device_.read(CounterFolder::kHardware, "hw_counters", device_.counter_names("hw_counters"),
               reading.files);
  device_.read(CounterFolder::kDiagnostic, "diag_counters", device_.counter_names("diag_counters"),
               reading.files);
  for (FileReading& file : reading.files) {
    const CounterRow* row = is_omni_path_ ? standard_counter(file) : nullptr;
    if (row != nullptr && row->kind == CounterKind::kWords) file.weight = 2;
    file.total = scaled(file.value, file.weight);
  }
  return reading;
}

}  // namespace ibfabric
