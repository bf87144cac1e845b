#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/health/host_judge.h"
#include "collectors/metric.h"
#include "collectors/sysfs/host_ledger.h"
#include "collectors/sysfs/sysfs_options.h"

namespace ibfabric {

struct SysfsResult {
  std::shared_ptr<const Report> report;
  std::shared_ptr<const Report> verdicts;  // Of the health collector.
  std::string state;  // To be saved before the report is served. Empty when there is none.
  CollectorStatus status;
  bool is_listed = true;  // False when it is unknown which devices there are.
  std::string notice;     // To be logged. Empty unless the situation has changed.
};

// Reads each device on a thread of its own, so that one whose driver blocks holds up no other.
// All calls come from one thread.
class SysfsRunner {
 public:
  explicit SysfsRunner(SysfsOptions options) : options_(std::move(options)) {}

  // Only before the first read. Throws InputError, and then changes nothing.
  void restore(std::string_view state);
  void reconfigure(SysfsOptions options) { options_ = std::move(options); }

  // Totals. Takes at most half of `interval`, the time until the next call, and at most 5 s.
  SysfsResult read(Duration interval, const HealthOptions& health = {});
  HostJudge& judge() { return judge_; }
  // The files' own values, unstamped.
  SysfsResult read_once();

 private:
  class Device;

  SysfsResult read_devices(Duration patience, std::vector<DeviceReading>& readings);

  SysfsOptions options_;
  HostLedger ledger_;
  HostJudge judge_;
  std::map<std::string, std::shared_ptr<Device>> devices_;  // By directory.
  std::string problem_;
};

}  // namespace ibfabric
