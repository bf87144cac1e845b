#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ibfabric {

// Slurm's notation: "gpu[01-03,07],login1" or "r[1-2]n[1-4]". Commas or blanks separate names,
// which keep their order and any repeats. Throws InputError if the list is malformed or empty, or
// stands for more than 65,536 names or for one of more than 255 bytes.
std::vector<std::string> expand_hostlist(std::string_view list);

}  // namespace ibfabric
