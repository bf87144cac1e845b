#include "tests/fuzz/targets.h"

namespace ibfabric::fuzz {

const std::map<std::string_view, Target>& targets() {
  static const std::map<std::string_view, Target> all = {
      {"expected_topology", expected_topology},
      {"fabric_state", fabric_state},
      {"host_state", host_state},
      {"http_request", http_request},
      {"mad_decoders", mad_decoders},
      {"node_name_map", node_name_map},
      {"nvidia_registers", nvidia_registers},
      {"perfmgr_dump", perfmgr_dump},
      {"plugin_table", plugin_table},
      {"replies", replies},
      {"setting_values", setting_values},
      {"settings_file", settings_file},
      {"state_envelope", state_envelope},
      {"sysfs_values", sysfs_values},
  };
  return all;
}

}  // namespace ibfabric::fuzz
