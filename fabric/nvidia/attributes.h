#pragma once

#include "fabric/nvidia/node.h"
#include "fabric/nvidia/requests.h"
#include "fabric/subnet/attribute.h"

namespace ibfabric::nvidia {

// A query as Subnet::ask takes it, with its index in Target::index. An index that the query lacks
// gives an empty MAD of its class, which the guard refuses.
template <Query kQuery>
inline constexpr Attribute kAttributeOf{
    "NVIDIA register",
    [](const Target& target) {
      return request(kQuery, target.index).value_or(Mad{{1, kVendorClass}});
    },
    [](const Target& target) {
      return offers_vendor_class(target.vendor_id, target.capabilities.mask);
    }};

}  // namespace ibfabric::nvidia
