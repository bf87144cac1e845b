#include "collectors/health/host_judge.h"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/sysfs/counter_files.h"

namespace ibfabric {
namespace {

std::string identity_of(Guid guid, const std::string& name) {
  return guid != 0 ? format_guid(guid) : name;
}

bool is_named(const HostPortVerdict& known, std::string_view device, std::string_view port) {
  return known.device == device && (port.empty() || known.port == port);
}

}  // namespace

std::vector<HostPortVerdict> HostJudge::judge(const std::vector<DeviceReading>& devices,
                                              const Standards& standards) {
  for (const DeviceReading& device : devices) {
    for (const HostPort& port : device.ports) {
      // Virtual functions come and go with their guests.
      const std::pair key(identity_of(device.guid, device.name), port.number);
      const bool is_new = !records_.contains(key);
      if (device.is_virtual || (is_new && port.state != "active")) continue;
      Record& record = records_[key];
      record.port.device = device.name;
      record.port.port = port.number;
      record.port.guid = device.guid;
      record.is_present = true;
      if (device.stalled) {
        record.conditions.push_back({{}, Fault::kPeerSilent, "the adapter does not answer"});
        continue;
      }
      note_counters(record, device, is_new, standards);
      note_state(record, port, standards);
    }
  }

  const bool was_away =
      standards.now - std::exchange(last_judged_, standards.now) > standards.settle;
  const bool all_dropped =
      records_.size() >= 2 && std::ranges::all_of(records_, [&](const auto& entry) {
        return entry.second.port.history.has_dropped_since(standards.now - 2 * standards.settle);
      });
  std::vector<HostPortVerdict> faulty;
  for (auto& [key, record] : records_) {
    LinkHistory& history = record.port.history;
    if (!std::exchange(record.is_present, false)) {
      record.is_up = false;
      record.conditions.push_back({{}, Fault::kDown, "the adapter has vanished"});
    }
    if (was_away && !record.conditions.empty()) history.note_boot(Excuse::kRestart, standards);
    // The driver was reloaded, or a switch restarted.
    if (all_dropped) history.excuse_drops(Excuse::kRestart);
    const std::vector<Condition> conditions = std::exchange(record.conditions, {});
    history.judge(
        {record.is_up, is_fast_link(record.best_rate), conditions, {record.port.device, ""}},
        standards);
    if (!history.faults().empty()) faulty.push_back(record.port);
  }
  return faulty;
}

void HostJudge::note_counters(Record& record, const DeviceReading& device, bool is_new,
                              const Standards& standards) {
  LinkHistory& history = record.port.history;
  for (const FileReading& file : device.files) {
    const CounterRow* row = file.port == record.port.port ? standard_counter(file) : nullptr;
    if (row == nullptr || (!row->is_error() && row->kind != CounterKind::kWaitTicks)) continue;
    const auto counter = static_cast<CounterId>(row - counter_table().data());
    const auto [known, is_first] = record.totals.try_emplace(counter, file.total, file.time);
    const auto [total, time] = std::exchange(known->second, {file.total, file.time});
    const std::uint64_t rise = file.total - std::min(total, file.total);
    FabricEvent event{.before = standards.now, .counter = counter, .increase = rise};
    if (row->is_error() && is_new)
      event = {EventKind::kErrorsFound, {}, {}, 0, standards.now, counter, file.value};
    if (row->is_error() && event.increase != 0) history.note(event, End::kNear, standards);
    if (!row->is_error() && file.time > time && record.best_rate != 0) {
      history.note_waiting(End::kNear, wait_share(rise, file.time - time, record.best_rate),
                           file.time - time, standards);
    }
    if (is_saturated(file))
      record.conditions.push_back({{}, Fault::kRegisterStuck, std::string(row->name)});
  }
}

void HostJudge::note_state(Record& record, const HostPort& port, const Standards& standards) {
  if (port.state.empty()) return;
  const bool was_up = std::exchange(record.is_up, port.state == "active");
  if (port.state == "down") {
    record.conditions.push_back({{}, Fault::kDown});
    if (was_up)
      record.port.history.note({.kind = EventKind::kLinkDown, .before = standards.now}, End::kNear,
                               standards);
  } else if (!record.is_up) {
    record.conditions.push_back({{}, Fault::kNotActive, "in state " + port.state});
  }
  const std::uint64_t rate = record.is_up ? port.bytes_per_second.value_or(0) : 0;
  record.best_rate = std::max(record.best_rate, rate);
  if (rate != 0 && rate < record.best_rate) {
    record.conditions.push_back(
        {{},
         Fault::kDegraded,
         fmt::format("{} Gb/s instead of {}", rate / 125'000'000, record.best_rate / 125'000'000)});
  }
}

void HostJudge::mark_repaired(std::string_view device, std::string_view port,
                              const Standards& standards) {
  for (auto& [key, record] : records_) {
    if (!is_named(record.port, device, port)) continue;
    record.port.history.note({.kind = EventKind::kRepaired, .before = standards.now}, End::kNear,
                             standards);
    record.best_rate = 0;
  }
}

void HostJudge::forget(std::string_view device, std::string_view port) {
  std::erase_if(records_, [&](const auto& entry) {
    return !entry.second.is_up && is_named(entry.second.port, device, port);
  });
}

std::string HostJudge::encode() const {
  std::string bytes;
  MessageWriter out(bytes);
  out.number(3, last_judged_);
  for (const auto& [key, record] : records_) {
    MessageWriter entry(out, 4);
    entry.numbers(record.port.guid, record.best_rate);
    entry.text(3, record.port.device);
    entry.text(4, record.port.port);
    MessageWriter history(entry, 5);
    record.port.history.encode(history);
  }
  return bytes;
}

void HostJudge::decode(const Message& in) {
  last_judged_ = in.number(3, kLatestUnixMillis);
  in.for_each(4, [&](const Message& entry) {
    const HostPortVerdict port{std::string(entry.text(3)), std::string(entry.text(4)),
                               entry.number(1), LinkHistory::decode(entry.message(5))};
    records_[{identity_of(port.guid, port.device), port.port}] = {port, entry.number(2)};
  });
}

}  // namespace ibfabric
