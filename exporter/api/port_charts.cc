#include "exporter/api/port_charts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "collectors/counting/running_total.h"
#include "collectors/health/link_history.h"

namespace ibfabric {
namespace {

double load_share(std::uint64_t words, UnixMillis elapsed, std::uint64_t bytes_per_second) {
  const double seconds = static_cast<double>(elapsed) / 1000;
  return 4 * static_cast<double>(words) / seconds / static_cast<double>(bytes_per_second);
}

}  // namespace

void PortCharts::Shares::add(std::size_t slot, std::optional<std::uint64_t> new_total,
                             UnixMillis read_time, std::optional<std::uint64_t> rate,
                             double (*share_of)(std::uint64_t, UnixMillis, std::uint64_t)) {
  steps[slot] = kUnknown;
  if (!new_total) return;
  if (rate && read != 0 && read_time > read && *new_total >= total) {
    const double share = std::min(1.0, share_of(*new_total - total, read_time - read, *rate));
    steps[slot] = static_cast<std::uint8_t>(std::lround(share * kSteps));
  }
  total = *new_total;
  read = read_time;
}

std::optional<double> PortCharts::Shares::at(std::size_t slot) const {
  if (steps[slot] == kUnknown) return std::nullopt;
  return static_cast<double>(steps[slot]) / kSteps;
}

void PortCharts::follow_ports(const FabricSnapshot& snapshot) {
  if (std::ranges::equal(tracks_, snapshot.ports, {}, &Track::key, &PortRow::key)) return;
  std::vector<Track> tracks;
  tracks.reserve(snapshot.ports.size());
  auto known = tracks_.begin();
  for (const PortRow& row : snapshot.ports) {
    const PortKey key = row.key();
    while (known != tracks_.end() && known->key() < key) ++known;
    const bool is_known = known != tracks_.end() && known->key() == key;
    tracks.push_back(is_known ? std::move(*known++) : Track{key.guid, key.port});
  }
  tracks_ = std::move(tracks);
}

void PortCharts::note(const FabricSnapshot& snapshot) {
  const std::scoped_lock lock(mutex_);
  follow_ports(snapshot);
  for (std::size_t position = 0; position < tracks_.size(); ++position)
    tracks_[position].meter.note(snapshot, snapshot.ports[position]);
  if (times_.empty() || snapshot.stats.sweeps - last_sweep_ >= kSweepsPerPoint) add_point(snapshot);
}

void PortCharts::add_point(const FabricSnapshot& snapshot) {
  last_sweep_ = snapshot.stats.sweeps;
  times_.push_back(snapshot.time);
  if (times_.size() > kPoints + 1) times_.pop_front();
  slot_ = (slot_ + 1) % kPoints;

  const CounterId words = counter_named("transmit_bytes");
  const CounterId ticks = counter_named("transmit_wait_ticks");
  std::vector<CounterId> error_counters;
  for (CounterId counter = 0; counter < kMainCounters; ++counter) {
    if (is_physical_error(counter)) error_counters.push_back(counter);
  }
  for (std::size_t position = 0; position < tracks_.size(); ++position) {
    Track& track = tracks_[position];
    const PortRow& row = snapshot.ports[position];
    const auto rate = row.port->link.rate();
    track.load.add(slot_, snapshot.total(row, words), row.traffic_read, rate, load_share);
    track.waiting.add(slot_, snapshot.total(row, ticks), row.wait_read, rate, wait_share);

    std::uint64_t total = 0;
    for (const CounterId counter : error_counters)
      total = RunningTotal::saturating_add(total, snapshot.total(row, counter).value_or(0));
    const std::uint64_t before = std::exchange(track.error_total, total);
    const std::uint64_t rise = track.readings != 0 && total > before ? total - before : 0;
    if (rise != 0 && !track.errors)
      track.errors = std::make_unique<std::array<std::uint32_t, kPoints>>();
    if (track.errors) {
      (*track.errors)[slot_] = static_cast<std::uint32_t>(
          std::min<std::uint64_t>(rise, std::numeric_limits<std::uint32_t>::max()));
    }
    if (track.readings <= kPoints) ++track.readings;
  }
  // A full register stands still, which would read as no waiting.
  for (const RegisterNote& note : snapshot.notes) {
    if (note.saturated && note.counter == ticks)
      tracks_[note.row].waiting.steps[slot_] = Shares::kUnknown;
  }
}

const PortCharts::Track* PortCharts::find(PortKey port) const {
  const auto track = std::ranges::lower_bound(tracks_, port, {}, &Track::key);
  return track != tracks_.end() && track->key() == port ? &*track : nullptr;
}

std::optional<PortLoad> PortCharts::load(PortKey port) const {
  const std::scoped_lock lock(mutex_);
  const Track* track = find(port);
  return track != nullptr ? track->meter.load() : std::nullopt;
}

std::vector<ChartPoint> PortCharts::of(PortKey port) const {
  const std::scoped_lock lock(mutex_);
  const Track* track = find(port);
  std::vector<ChartPoint> points;
  if (track == nullptr || track->readings == 0) return points;
  for (std::size_t age = track->readings - 1U; age-- > 0;) {
    const std::size_t slot = (slot_ + kPoints - age) % kPoints;
    const std::size_t end = times_.size() - 1 - age;
    points.push_back({times_[end - 1], times_[end], track->errors ? (*track->errors)[slot] : 0,
                      track->load.at(slot), track->waiting.at(slot)});
  }
  return points;
}

}  // namespace ibfabric
