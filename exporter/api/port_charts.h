#pragma once

#include <array>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "exporter/api/load_meter.h"

namespace ibfabric {

// One port, between two times.
struct ChartPoint {
  UnixMillis after = 0;
  UnixMillis before = 0;
  std::uint32_t errors = 0;
  // Shares of the link's rate: what the port sent, and what it lost to waiting.
  std::optional<double> load;
  std::optional<double> waiting;
};

// The load and the recent past of every port, coarse enough to keep for the largest fabric.
// One thread notes sweeps, and any number read.
class PortCharts {
 public:
  static constexpr std::size_t kPoints = 24;
  static constexpr std::uint64_t kSweepsPerPoint = 5;

  void note(const FabricSnapshot& snapshot);
  std::optional<PortLoad> load(PortKey port) const;
  // Oldest first.
  std::vector<ChartPoint> of(PortKey port) const;

 private:
  // A total, and the share of the link's rate by which it rose in each point.
  struct Shares {
    static constexpr std::uint8_t kSteps = 200;
    static constexpr std::uint8_t kUnknown = 255;

    void add(std::size_t slot, std::optional<std::uint64_t> new_total, UnixMillis read_time,
             std::optional<std::uint64_t> rate,
             double (*share_of)(std::uint64_t rise, UnixMillis elapsed, std::uint64_t rate));
    std::optional<double> at(std::size_t slot) const;

    std::uint64_t total = 0;
    UnixMillis read = 0;
    std::array<std::uint8_t, kPoints> steps{};
  };
  struct Track {
    Guid guid = 0;
    PortNumber port = 0;
    std::uint8_t readings = 0;  // One more than its points.
    std::uint64_t error_total = 0;
    std::unique_ptr<std::array<std::uint32_t, kPoints>> errors;  // Most ports never have any.
    LoadMeter meter;
    Shares load;
    Shares waiting;

    PortKey key() const { return {guid, port}; }
  };

  void follow_ports(const FabricSnapshot& snapshot);
  void add_point(const FabricSnapshot& snapshot);
  const Track* find(PortKey port) const;

  mutable std::mutex mutex_;
  std::vector<Track> tracks_;     // One for each row of the last snapshot noted.
  std::deque<UnixMillis> times_;  // The points lie between these.
  std::size_t slot_ = 0;          // Of the newest point, in each track's rings.
  std::uint64_t last_sweep_ = 0;
};

}  // namespace ibfabric
