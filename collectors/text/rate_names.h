#pragma once

#include <string_view>

#include "fabric/topology/link_rate.h"

namespace ibfabric {

// The reverse of name_of(), in either case. kUnknown for any other text.
Width width_named(std::string_view name);
Speed speed_named(std::string_view name);

}  // namespace ibfabric
