// Files that people write, that drivers fill, or that the exporter saved.

#include "collectors/links/findings_report.h"
#include "collectors/sysfs/device_reader.h"
#include "collectors/sysfs/host_ledger.h"
#include "collectors/sysfs/host_report.h"
#include "collectors/text/node_name_map.h"
#include "exporter/settings/load.h"
#include "exporter/settings/settings_file.h"
#include "exporter/state/state_envelope.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace ibfabric::fuzz {
namespace {

constexpr std::array kSysfsFiles = {"ports/1/counters/port_xmit_data",
                                    "ports/1/counters/symbol_error",
                                    "ports/1/hw_counters/out_of_buffer",
                                    "diag_counters/rq_num_oos",
                                    "ports/1/state",
                                    "ports/1/phys_state",
                                    "ports/1/link_layer",
                                    "ports/1/rate",
                                    "node_guid",
                                    "node_desc",
                                    "fw_ver",
                                    "device/uevent"};

TextFile as_file(std::string_view input) { return {"input", input}; }

void account_for(const DeviceReading& device, HostLedger& ledger) {
  std::vector<DeviceReading> devices = {device};
  ledger.accumulate(devices);
  require_sound_exposition(std::make_shared<HostReport>(devices, HostReport::Stamps::kYes));
  HostLedger::decode(ledger.encode());
}

void require_readable_values(const std::vector<Setting>& table) {
  for (const Setting& setting : table) {
    const Words shown = setting.binding.get();
    if (shown.empty()) continue;
    setting.binding.set(shown);
    require(setting.binding.get() == shown, "a setting reads back as it is shown");
  }
}

}  // namespace

bool state_envelope(std::string_view input) {
  return is_accepted([&] {
    const StateEnvelope envelope = open_state_envelope(input);
    require(state_header(envelope).append(envelope.payload) == input, "no damage goes unnoticed");
  });
}

bool host_state(std::string_view input) {
  HostLedger ledger;
  if (!is_accepted([&] { ledger = HostLedger::decode(input); })) return false;
  const FileReading file{.port = "1", .name = "port_xmit_data", .time = 1'000'000, .value = 5};
  account_for({.name = "mlx5_0", .guid = 1, .files = {file}}, ledger);
  return true;
}

// One line for each of kSysfsFiles, and then again for each further round.
bool sysfs_values(std::string_view input) {
  DeviceReader reader(scratch_folder(), "device");
  HostLedger ledger;
  bool has_counters = false;
  for (int round = 0; round < 3 && !input.empty(); ++round) {
    for (const char* name : kSysfsFiles) {
      write_scratch_file(std::filesystem::path("device") / name, take_line(input));
    }
    const DeviceReading device = reader.read();
    has_counters = !device.files.empty();
    account_for(device, ledger);
  }
  return has_counters;
}

bool node_name_map(std::string_view input) {
  const NodeNameMap map = parse_node_name_map(as_file(input));
  for (const auto& [guid, name] : map.names) require(!name.empty(), "a mapped node has a name");
  return map.skipped.empty();
}

bool expected_topology(std::string_view input) {
  static const auto snapshot = [] {
    Rig rig;
    rig.exporter.sweep();
    return rig.latest.snapshot;
  }();
  auto expected = std::make_shared<ExpectedTopology>();
  if (!is_accepted([&] { *expected = parse_expected_topology(as_file(input)); })) return false;
  const auto findings = FindingsCache().assess(*snapshot, expected);
  const ExpectedTopology& plan = *findings->plan();
  for (const auto& [end, link] : plan.links) {
    require(plan.nodes.contains(end.guid), "every end of a link has its node");
    require(plan.links.at(link.peer).peer == end, "both ends of a link agree");
  }
  require_sound_exposition(findings);
  return true;
}

bool settings_file(std::string_view input) {
  Settings settings;
  const std::vector<Setting> table = settings_table(settings);
  if (!is_accepted([&] { apply_settings_file(as_file(input), table); })) return false;
  require_readable_values(table);
  return true;
}

// One value, offered to every setting that has a type of its own, and as an M_Key.
bool setting_values(std::string_view input) {
  Settings settings;
  std::vector<Setting> table = settings_table(settings);
  std::erase_if(table, [](const Setting& setting) { return setting.binding.range.empty(); });
  bool accepted = is_accepted([&] { parse_m_key(as_file(input)); });
  for (const Setting& setting : table) {
    accepted |= is_accepted([&] { setting.binding.set({std::string(input)}); });
  }
  require_readable_values(table);
  return accepted;
}

}  // namespace ibfabric::fuzz
