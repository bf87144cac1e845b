#pragma once

#include <map>
#include <string_view>

namespace ibfabric::fuzz {

// Returns whether the product accepted the input. A crash, a hang or an exception is a fault.
using Target = bool (*)(std::string_view input);

// By the name of the folder that holds its seeds.
const std::map<std::string_view, Target>& targets();

bool mad_decoders(std::string_view input);
bool nvidia_registers(std::string_view input);
bool replies(std::string_view input);
bool fabric_state(std::string_view input);
bool host_state(std::string_view input);
bool state_envelope(std::string_view input);
bool perfmgr_dump(std::string_view input);
bool plugin_table(std::string_view input);
bool node_name_map(std::string_view input);
bool expected_topology(std::string_view input);
bool sysfs_values(std::string_view input);
bool settings_file(std::string_view input);
bool setting_values(std::string_view input);
bool http_request(std::string_view input);

}  // namespace ibfabric::fuzz
