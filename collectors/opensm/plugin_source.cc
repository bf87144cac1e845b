#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "collectors/opensm/live_file.h"
#include "collectors/opensm/perfmgr_source.h"
#include "collectors/opensm/sources.h"

namespace ibfabric {
namespace {

static_assert(kDefaultPluginDirectory == IBFABRIC_TABLE_DIRECTORY);

constexpr std::size_t kSlotsPerRead = 256;
constexpr std::string_view kTableDamaged =
    "cut short, or not written by this version's plugin; install the plugin and restart OpenSM";

void check_table_writers(const LiveFile& file) {
  const struct stat& status = file.status();
  if (status.st_uid != 0 && status.st_uid != geteuid()) {
    file.fail("it belongs to neither root nor the exporter's user; run OpenSM as one of them");
  }
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    file.fail("other users can write to it; restart OpenSM, which replaces it");
  }
}

void read_slots(const LiveFile& file, std::size_t first, std::span<TableSlot> slots) {
  const std::size_t offset = sizeof(TableHeader) + first * sizeof(TableSlot);
  if (file.read_at(offset, slots.data(), slots.size_bytes()) != slots.size_bytes()) {
    file.fail(kTableDamaged);
  }
}

// The kernel copies bytes in no set order, so only two equal copies prove that no write fell
// in between.
bool is_settled(const TableSlot& slot, const TableSlot& again) {
  return slot.sequence % 2 == 0 && std::memcmp(&slot, &again, sizeof slot) == 0;
}

PerfMgrPort port_in(const TableSlot& slot, std::uint64_t epoch) {
  constexpr std::uint64_t kNanosPerMilli = 1'000'000;
  return {
      .key = {slot.guid, static_cast<PortNumber>(slot.port)},
      .node_name = {slot.node_name, strnlen(slot.node_name, sizeof slot.node_name)},
      .epoch = epoch,
      .errors_read = static_cast<UnixMillis>(slot.read_nanos[kErrorGroup] / kNanosPerMilli),
      .traffic_read = static_cast<UnixMillis>(slot.read_nanos[kTrafficGroup] / kNanosPerMilli),
      .totals = std::to_array(slot.totals),
  };
}

// The plugin leaves out each port's first reading, so a new table's totals count in full.
class PluginSource : public PerfMgrSource {
 public:
  explicit PluginSource(const std::filesystem::path& directory)
      : PerfMgrSource(/*epochs_start_at_zero=*/true), path_(directory / IBFABRIC_TABLE_NAME) {}

 private:
  // Opens the file each time, which is all it takes to follow a replacement.
  void read_ports(const PerfMgrVisitor& visit) override {
    const LiveFile file(path_, "start OpenSM with 'event_plugin_name ibfabric_opensm'");
    check_table_writers(file);
    TableHeader header{};
    if (file.read_at(0, &header, sizeof header) != sizeof header ||
        header.magic != IBFABRIC_TABLE_MAGIC || header.used > kTableCapacity) {
      file.fail(kTableDamaged);
    }
    if (header.used == 0) file.fail("PerfMgr has read no port yet; it needs 'perfmgr TRUE'");

    std::vector<TableSlot> slots(kSlotsPerRead);
    std::vector<TableSlot> again(kSlotsPerRead);
    for (std::size_t first = 0; first < header.used; first += kSlotsPerRead) {
      const std::size_t count = std::min(kSlotsPerRead, header.used - first);
      read_slots(file, first, std::span(slots).first(count));
      read_slots(file, first, std::span(again).first(count));
      for (std::size_t i = 0; i < count; ++i) {
        // A slot that is being written is read in the next sweep.
        if (is_settled(slots[i], again[i])) visit(port_in(slots[i], header.epoch));
      }
    }
    if (header.overflowed != 0) file.fail("full, so new ports are missing; restart OpenSM");
  }

  std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<CounterSource> make_plugin_source(const std::filesystem::path& directory) {
  return std::make_unique<PluginSource>(directory);
}

}  // namespace ibfabric
