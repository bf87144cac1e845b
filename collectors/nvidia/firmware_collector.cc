#include "collectors/nvidia/specs.h"
#include "collectors/table_collector.h"
#include "fabric/nvidia/attributes.h"

namespace ibfabric {
namespace nvidia {
namespace {

constexpr auto kFirmwareMetrics = std::to_array<MetricSpec>({
    {"infiniband_node_firmware_info", MetricType::kInfo, &kFirmwareCollector, "guid,version,psid",
     "The running firmware. Nodes with one PSID take the same image."},
    {"infiniband_node_boot_time_seconds", MetricType::kGauge, &kFirmwareCollector, "guid",
     "When the chip last started, in Unix time."},
});

std::optional<Value> names_firmware(const Mad& reply) {
  const auto info = decode_general_info(reply);
  return info && !info->firmware.empty() ? std::optional<Value>(std::uint64_t{1}) : std::nullopt;
}

std::vector<std::string> version_and_psid(const Mad& reply) {
  const GeneralInfo info = decode_general_info(reply).value_or(GeneralInfo{});
  return {info.firmware, info.psid};
}

std::optional<Value> uptime_seconds(const Mad& reply) {
  const auto info = decode_general_info(reply);
  if (!info || !info->uptime) return {};
  return static_cast<std::uint64_t>(info->uptime->count());
}

constexpr auto kFirmwareFields = std::to_array<Field>({
    {.metric = kFirmwareMetrics.data(), .value = names_firmware, .labels = version_and_psid},
    {.metric = &kFirmwareMetrics[1], .value = uptime_seconds, .is_uptime = true},
});

constexpr std::array kFirmwareRows = {
    AttributeRow{kAttributeOf<Query::kGeneralInfo>, AttributeRow::Scope::kNode,
                 AttributeRow::Refresh::kEachRound, kFirmwareFields}};

}  // namespace
}  // namespace nvidia

constinit const CollectorSpec kFirmwareCollector = {
    .name = "firmware",
    .summary = "the firmware version and boot time of NVIDIA's switches and adapters",
    .on_by_default = false,
    .interval = std::chrono::minutes(5),
    .interval_help = "How often firmware versions and boot times are read.",
    .metrics = [] { return std::span<const MetricSpec>(nvidia::kFirmwareMetrics); },
    .make = [] { return make_table_collector(nvidia::kFirmwareRows, &kFirmwareCollector); }};

}  // namespace ibfabric
