#include "exporter/sysfs/sysfs_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "collectors/registry.h"
#include "collectors/sysfs/device_reader.h"
#include "collectors/sysfs/host_report.h"

namespace ibfabric {
namespace {

constexpr Duration kLongestDeviceWait = std::chrono::seconds(5);

std::string describe_listing(const FolderListing& listing, const SysfsOptions& options) {
  const std::string path = device_class_path(options);
  if (listing.error != 0 && listing.error != ENOENT) {
    return fmt::format("cannot list {}: {}; check --path.sysfs and its permissions", path,
                       std::generic_category().message(listing.error));
  }
  if (!listing.names.empty()) return {};
  const bool filtered = !options.include.empty() || !options.exclude.empty();
  return fmt::format("no RDMA device in {}{}; any that appears will be read", path,
                     filtered ? " passes the device filters" : "");
}

}  // namespace

// Shared with its thread, which is detached because a read in the kernel cannot be interrupted.
// There is never more than one such thread.
class SysfsRunner::Device : public std::enable_shared_from_this<Device> {
 public:
  Device(const std::string& class_path, const std::string& name)
      : reader_(class_path, name), latest_{.name = name} {}

  void start() {
    const std::scoped_lock lock(mutex_);
    worth_waiting_for_ = !reading_;
    if (reading_) return;
    try {
      std::thread([self = shared_from_this()] { self->run(); }).detach();
      reading_ = true;
    } catch (const std::system_error&) {
      worth_waiting_for_ = false;  // Out of threads: it shows as stalled until the next round.
    }
  }

  DeviceReading finish(Instant deadline) {
    std::unique_lock lock(mutex_);
    if (worth_waiting_for_) finished_.wait_until(lock, deadline, [&] { return !reading_; });
    latest_.stalled = !std::exchange(has_new_reading_, false);
    return latest_;
  }

  bool is_reading() {
    const std::scoped_lock lock(mutex_);
    return reading_;
  }

 private:
  void run() {
    DeviceReading reading = reader_.read();
    const std::scoped_lock lock(mutex_);
    latest_ = std::move(reading);
    has_new_reading_ = true;
    reading_ = false;
    finished_.notify_one();
  }

  DeviceReader reader_;  // The thread's own while reading_.
  std::mutex mutex_;
  std::condition_variable finished_;
  DeviceReading latest_;
  bool reading_ = false;
  bool has_new_reading_ = false;
  bool worth_waiting_for_ = false;
};

SysfsResult SysfsRunner::read_devices(Duration patience, std::vector<DeviceReading>& readings) {
  const Instant start = std::chrono::steady_clock::now();
  const std::string class_path = device_class_path(options_);
  const FolderListing listing = list_devices(options_);

  std::vector<std::shared_ptr<Device>> listed;
  for (const std::string& name : listing.names) {
    std::shared_ptr<Device>& device = devices_[fmt::format("{}/{}", class_path, name)];
    if (!device) device = std::make_shared<Device>(class_path, name);
    device->start();
    listed.push_back(device);
  }
  std::erase_if(devices_, [&](const auto& entry) {
    return std::ranges::count(listed, entry.second) == 0 && !entry.second->is_reading();
  });

  std::string stalled;
  for (const auto& device : listed) {
    const DeviceReading& reading = readings.emplace_back(device->finish(start + patience));
    if (reading.stalled) stalled += (stalled.empty() ? "" : ", ") + reading.name;
  }

  SysfsResult result;
  result.is_listed = listing.error == 0 || listing.error == ENOENT;
  result.status = {.id = &kSysfsCollector,
                   .success = stalled.empty() && result.is_listed,
                   .duration = std::chrono::steady_clock::now() - start};
  const std::string problem =
      stalled.empty()
          ? describe_listing(listing, options_)
          : fmt::format("reading {} from sysfs does not return; see the kernel log", stalled);
  if (std::exchange(problem_, problem) != problem) {
    result.notice = problem.empty() ? "every RDMA device is being read from sysfs" : problem;
  }
  return result;
}

void SysfsRunner::restore(std::string_view state) {
  HostJudge judge;
  judge.decode(Message(state));
  ledger_ = HostLedger::decode(state);
  judge_ = std::move(judge);
}

SysfsResult SysfsRunner::read(Duration interval, const HealthOptions& health) {
  std::vector<DeviceReading> readings;
  SysfsResult result = read_devices(std::min(interval / 2, kLongestDeviceWait), readings);
  ledger_.accumulate(readings);
  ledger_.forget_unread_since(system_time() - to_millis(options_.retention));
  // A device that the filters or a failed listing hide has not vanished.
  judge_.keep_only([&](const std::string& name) { return is_selected(options_, name); });
  if (result.is_listed)
    result.verdicts =
        make_host_health_report(judge_.judge(readings, {health, interval, system_time()}));
  result.state = ledger_.encode() + judge_.encode();
  result.report = std::make_shared<HostReport>(std::move(readings), HostReport::Stamps::kYes);
  return result;
}

SysfsResult SysfsRunner::read_once() {
  std::vector<DeviceReading> readings;
  SysfsResult result = read_devices(kLongestDeviceWait, readings);
  result.report = std::make_shared<HostReport>(std::move(readings), HostReport::Stamps::kNo);
  return result;
}

}  // namespace ibfabric
