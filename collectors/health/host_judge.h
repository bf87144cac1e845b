#pragma once

#include <map>
#include <string>
#include <vector>

#include "collectors/health/health_collector.h"
#include "collectors/sysfs/device_reading.h"

namespace ibfabric {

// Gives the history of each of this host's ports what sysfs shows of it. A port that has never been
// Active has none, and so no fault.
class HostJudge {
 public:
  // The readings must have their totals. Returns the ports that have faults.
  std::vector<HostPortVerdict> judge(const std::vector<DeviceReading>& devices,
                                     const Standards& standards);

  // Both take a device's name, and a port's number or else an empty string.
  void mark_repaired(std::string_view device, std::string_view port, const Standards& standards);
  void forget(std::string_view device, std::string_view port);

  template <class IsWatched>
  void keep_only(const IsWatched& is_watched) {
    std::erase_if(records_,
                  [&](const auto& entry) { return !is_watched(entry.second.port.device); });
  }

  // Their fields of the message HostState, in docs/state.proto.
  std::string encode() const;
  void decode(const Message& in);

 private:
  struct Record {
    HostPortVerdict port;
    std::uint64_t best_rate = 0;
    // Not saved: what happened while the agent was away may have been a reboot.
    std::map<CounterId, std::pair<std::uint64_t, UnixMillis>> totals;
    bool is_up = false;
    bool is_present = false;
    std::vector<Condition> conditions;
  };

  static void note_counters(Record& record, const DeviceReading& device, bool is_new,
                            const Standards& standards);
  static void note_state(Record& record, const HostPort& port, const Standards& standards);

  // By GUID, or by name where there is none, and then by port.
  std::map<std::pair<std::string, std::string>, Record> records_;
  UnixMillis last_judged_ = 0;
};

}  // namespace ibfabric
