#pragma once

#include "collectors/reading/counter_source.h"
#include "opensm-plugin/table_layout.h"

namespace ibfabric {

// The counters that PerfMgr keeps, in the order of its dumps.
const std::array<CounterId, kPerfMgrCounters>& perfmgr_counters();

// One port, as PerfMgr has counted it. A time is 0 until that group has been read.
struct PerfMgrPort {
  PortKey key;
  std::string_view node_name;
  std::uint64_t epoch = 0;
  UnixMillis errors_read = 0;
  UnixMillis traffic_read = 0;
  std::array<std::uint64_t, kPerfMgrCounters> totals{};
};
using PerfMgrVisitor = std::function<void(const PerfMgrPort&)>;

// What the plugin's table and the dump have in common.
class PerfMgrSource : public CounterSource {
 public:
  std::string read(const std::function<void(const ForeignTotals&)>& deliver) final;
  std::shared_ptr<const Report> report(UnixMillis now) const final;

 protected:
  explicit PerfMgrSource(bool epochs_start_at_zero) : epochs_start_at_zero_(epochs_start_at_zero) {}

 private:
  // Throws InputError, perhaps after visiting some ports.
  virtual void read_ports(const PerfMgrVisitor& visit) = 0;

  bool epochs_start_at_zero_;
  UnixMillis newest_reading_ = 0;
};

}  // namespace ibfabric
