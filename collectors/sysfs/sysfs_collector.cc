#include "collectors/registry.h"
#include "collectors/sysfs/host_report.h"

namespace ibfabric {

// It sends no MAD, so it has a thread of its own in place of a Collector.
constinit const CollectorSpec kSysfsCollector = {
    .name = "sysfs", .summary = "this host's adapters, from sysfs", .metrics = sysfs_metrics};

}  // namespace ibfabric
