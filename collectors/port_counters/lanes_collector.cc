// Its counters are rows of the counter table. The length of a wait tick is an attribute of its own.

#include "collectors/table_collector.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kTickSpec{
    "infiniband_port_wait_tick_code", MetricType::kGauge, &kLanesCollector, "",
    "The Tick field of PortSamplesControl, which sets the length of a wait tick."};

constexpr Field kTickField{
    &kTickSpec, [](const Mad& reply) -> std::optional<Value> { return reply.get(at_byte(2, 8)); }};

constexpr AttributeRow kSamplesControl{
    {"PortSamplesControl", performance_get<PerformanceAttribute::kPortSamplesControl>},
    AttributeRow::Scope::kPort,
    AttributeRow::Refresh::kWhenLinkChanges,
    {&kTickField, 1}};

}  // namespace

constinit const CollectorSpec kLanesCollector = {
    .name = "lanes",
    .summary = "wait per virtual lane and traffic per service level",
    .on_by_default = false,
    .interval = std::chrono::minutes(1),
    .interval_help = "How often VL and SL counters are read.",
    .metrics = [] { return std::span(&kTickSpec, 1); },
    .make =
        [] {
          return make_table_collector({&kSamplesControl, 1});
        }};

}  // namespace ibfabric
