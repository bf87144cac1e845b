#pragma once

#include <string>
#include <vector>

#include "collectors/monitor_options.h"
#include "collectors/text/text_file.h"

namespace ibfabric {

struct NodeNameMap {
  NodeNames names;
  std::vector<std::string> skipped;  // Each as "file:line: why".
};

// Lines of `0x0002c90300001234 "name"`, read as rdma-core reads them. Unlike there, a bad line
// costs only itself, and a name loses the blanks around it.
NodeNameMap parse_node_name_map(const TextFile& file);
// Throws InputError if the file cannot be read, but for nothing that is in it.
NodeNameMap read_node_name_map(const std::string& path);

}  // namespace ibfabric
