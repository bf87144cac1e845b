#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "fabric/identifiers.h"
#include "opensm-plugin/table_layout.h"

namespace ibfabric {

inline constexpr std::size_t kLongestPerfMgrName = 64;

// One port of a dump. Times are as ctime() writes them, in OpenSM's time zone.
struct DumpRecord {
  PortKey key;
  std::string_view node_name;
  std::string_view last_reset;
  std::string_view errors_read;
  std::string_view traffic_read;
  std::array<std::uint64_t, kPerfMgrCounters> totals{};
};

// What the `mach` form has before each node: an empty line, then the columns' names.
const std::string& mach_heading();

enum class DumpEnd : std::uint8_t { kWhole, kCut, kDamaged };

// Visits the complete records of either form, and so is right on a dump that is cut anywhere.
// Leaves in `text` the record that is cut or damaged, and all that follows it.
DumpEnd parse_dump(std::string_view& text, const std::function<void(const DumpRecord&)>& visit);

}  // namespace ibfabric
