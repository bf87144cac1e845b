#pragma once

#include <string>
#include <string_view>

namespace ibfabric {

// Rewrites the payload of a state file of format version 1 in that of version 2. `store` is the
// file's name without its ending. Throws InputError.
std::string migrate_version_1(std::string_view store, std::string_view payload);

}  // namespace ibfabric
