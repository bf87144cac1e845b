#pragma once

#include <cstdint>

#include "collectors/text/text_file.h"
#include "exporter/settings/command_line.h"
#include "exporter/settings/settings.h"

namespace ibfabric {

// All of these throw InputError.

// The defaults, then the settings file, then the flags, with the contents of the files they name.
// Logs what it skips of the node name map.
Settings load_settings(const CommandLine& command_line);

// The names of the settings that differ. Throws if any of them needs a restart.
Words changes_on_reload(Settings running, Settings loaded);

// No message shows the file's content.
std::uint64_t parse_m_key(const TextFile& file);

}  // namespace ibfabric
