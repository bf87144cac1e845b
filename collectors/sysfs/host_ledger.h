#pragma once

#include <compare>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/counting/running_total.h"
#include "collectors/sample_clock.h"
#include "collectors/sysfs/device_reading.h"

namespace ibfabric {

// The totals of this host's counter files, across wraps, clears, driver reloads and restarts.
class HostLedger {
 public:
  // Takes every device of one round, and fills in the total and sample time of each counter file.
  void accumulate(std::vector<DeviceReading>& devices);
  void forget_unread_since(UnixMillis cutoff);

  std::string encode() const;
  // Throws InputError.
  static HostLedger decode(std::string_view state);

 private:
  struct DeviceKey {
    std::string hardware;  // The GUID, or else the PCI address. Two devices can share it.
    std::string name;
    friend auto operator<=>(const DeviceKey&, const DeviceKey&) = default;
  };

  struct FileKey {
    CounterFolder folder = CounterFolder::kPort;
    std::string port;
    std::string name;
    friend auto operator<=>(const FileKey&, const FileKey&) = default;
  };

  struct Account {
    RunningTotal counter;
    UnixMillis time = 0;
    bool extended = false;
    bool doubted = false;   // The last value came by a jump that no hardware could make.
    double per_second = 0;  // The recent rate. Not saved: it says nothing across a restart.
    bool read_this_round = false;

    void take(const FileReading& file, bool may_wrap);
    std::uint64_t step_to(std::uint64_t raw, double seconds, bool may_wrap) const;
  };

  using Accounts = std::map<FileKey, Account>;

  static DeviceKey key_of(const DeviceReading& device);
  static FileKey key_of(const FileReading& file) { return {file.folder, file.port, file.name}; }
  Accounts& accounts_of(const DeviceReading& device, const std::vector<DeviceReading>& present);
  void accumulate(DeviceReading& device, Accounts& accounts);

  std::map<DeviceKey, Accounts> devices_;
  SampleClock sample_clock_;
};

}  // namespace ibfabric
