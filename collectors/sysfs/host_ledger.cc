#include "collectors/sysfs/host_ledger.h"

#include <algorithm>
#include <utility>

#include "collectors/sysfs/counter_files.h"
#include "fabric/message.h"

namespace ibfabric {
namespace {

constexpr std::uint64_t kWrapAt = std::uint64_t{1} << 32;
// How far a counter may outrun its recent rate and still be believed to have wrapped.
constexpr double kWrapRateMargin = 2;
// Bytes or events. Five times what an 800 Gb/s port can move.
constexpr double kMostPerSecond = 500e9;

}  // namespace

std::uint64_t HostLedger::Account::step_to(std::uint64_t raw, double seconds, bool may_wrap) const {
  const std::uint64_t last = counter.last;
  if (!may_wrap || raw >= last || last - raw > kWrapAt) return counter.step_to(raw);
  const std::uint64_t wrapped = kWrapAt - (last - raw);
  // The kernel adds up several 32-bit sets, so a file can pass 2^32 and wrap anywhere above it.
  const std::uint64_t needed = last < kWrapAt ? kWrapAt - last : wrapped;
  return static_cast<double>(needed) <= kWrapRateMargin * per_second * seconds ? wrapped : raw;
}

void HostLedger::Account::take(const FileReading& file, bool may_wrap) {
  const double seconds = std::max(0.0, static_cast<double>(file.time - time) / 1000);
  const std::uint64_t step = step_to(file.value, seconds, may_wrap);
  const CounterRow* row = standard_counter(file);
  const auto amount = static_cast<double>(scaled(step, row != nullptr ? row->scale() : 1));
  const bool overfills = behaviour_of(file) == FileBehaviour::kSticks && !file.extended &&
                         row != nullptr && step > row->narrow.bits.highest();
  const bool is_baseline = time == 0 || extended != file.extended;
  const bool leaves_garbage = doubted && file.value < counter.last;

  if (is_baseline || leaves_garbage || overfills || amount > kMostPerSecond * (seconds + 1)) {
    doubted = !is_baseline && !leaves_garbage;
    counter.rebase(file.value);
  } else {
    doubted = doubted && step == 0;
    counter.advance(file.value, scaled(step, file.weight));
    if (seconds > 0) per_second = std::max(static_cast<double>(step) / seconds, per_second / 2);
  }
  time = file.time;
  read_this_round = true;
  extended = file.extended;
}

HostLedger::DeviceKey HostLedger::key_of(const DeviceReading& device) {
  return {device.guid != 0 ? format_guid(device.guid) : device.pci_address, device.name};
}

// Under a new name, a device inherits the accounts of its hardware, unless those are in use.
HostLedger::Accounts& HostLedger::accounts_of(const DeviceReading& device,
                                              const std::vector<DeviceReading>& present) {
  const DeviceKey key = key_of(device);
  if (key.hardware.empty() || devices_.contains(key)) return devices_[key];
  const auto former = std::ranges::find_if(devices_, [&](const auto& entry) {
    return entry.first.hardware == key.hardware &&
           std::ranges::none_of(present, [&](const DeviceReading& other) {
             return other.stalled ? other.name == entry.first.name : key_of(other) == entry.first;
           });
  });
  if (former == devices_.end()) return devices_[key];
  return devices_[key] = std::move(devices_.extract(former).mapped());
}

void HostLedger::accumulate(std::vector<DeviceReading>& devices) {
  for (DeviceReading& device : devices) {
    if (!device.files.empty()) accumulate(device, accounts_of(device, devices));
  }
  // Forget the rate of an unread file: after a long gap, a driver reload would pass for a wrap.
  for (auto& [device, accounts] : devices_) {
    for (auto& [file, account] : accounts) {
      if (!std::exchange(account.read_this_round, false)) account.per_second = 0;
    }
  }
}

void HostLedger::accumulate(DeviceReading& device, Accounts& accounts) {
  // Registers that stick are cleared as a matter of routine, so their fall is no sign of a reload.
  const auto fallen = std::ranges::count_if(device.files, [&](const FileReading& file) {
    const auto account = accounts.find(key_of(file));
    return account != accounts.end() && file.value < account->second.counter.last &&
           behaviour_of(file) != FileBehaviour::kSticks;
  });
  for (FileReading& file : device.files) {
    const FileBehaviour behaviour = behaviour_of(file);
    if (behaviour == FileBehaviour::kGauge) continue;
    Account& account = accounts[key_of(file)];
    file.time = device.stalled ? account.time : sample_clock_.time(file.instant, file.time);
    if (!device.stalled) account.take(file, behaviour == FileBehaviour::kWraps32 && fallen == 1);
    file.total = account.counter.total;
  }
}

void HostLedger::forget_unread_since(UnixMillis cutoff) {
  for (auto& [key, accounts] : devices_) {
    std::erase_if(accounts, [&](const auto& entry) { return entry.second.time < cutoff; });
  }
  std::erase_if(devices_, [](const auto& entry) { return entry.second.empty(); });
}

// The message HostState of docs/state.proto.
std::string HostLedger::encode() const {
  std::string bytes;
  MessageWriter out(bytes);
  out.required_number(2, devices_.size());
  for (const auto& [device, accounts] : devices_) {
    MessageWriter entry(out, 1);
    entry.text(1, device.hardware);
    entry.text(2, device.name);
    for (const auto& [file, account] : accounts) {
      MessageWriter fields(entry, 3);
      fields.numbers(file.folder, account.counter.last, account.counter.total, account.time,
                     account.extended, account.doubted);
      fields.text(7, file.port);
      fields.text(8, file.name);
    }
  }
  return bytes;
}

HostLedger HostLedger::decode(std::string_view state) {
  HostLedger ledger;
  Message(state).for_each(1, [&](const Message& entry) {
    Accounts& accounts = ledger.devices_[{std::string(entry.text(1)), std::string(entry.text(2))}];
    entry.for_each(3, [&](const Message& in) {
      if (in.number(1) > static_cast<std::uint64_t>(CounterFolder::kDiagnostic)) return;
      const FileKey file{static_cast<CounterFolder>(in.number(1)), std::string(in.text(7)),
                         std::string(in.text(8))};
      accounts[file] = {.counter = {.last = in.number(2), .total = in.number(3)},
                        .time = in.number(4, kLatestUnixMillis),
                        .extended = in.number<bool>(5),
                        .doubted = in.number<bool>(6)};
    });
  });
  return ledger;
}

}  // namespace ibfabric
