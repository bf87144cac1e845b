#pragma once

#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "fabric/clock.h"
#include "fabric/identifiers.h"

namespace ibfabric {

struct CollectorSpec;
using CollectorId = const CollectorSpec*;

enum class MetricType : std::uint8_t { kCounter, kGauge, kInfo };

// Which scrape profiles hold a family.
enum class Profiles : std::uint8_t { kFull, kBoth, kCompact };

// Each collector declares its families as constants, and docs/metrics.md is made from them.
struct MetricSpec {
  std::string_view name;  // As in samples, with its _total or _info.
  MetricType type = MetricType::kGauge;
  CollectorId collector = nullptr;  // None for the exporter's own.
  std::string_view labels;          // Comma-separated, without the four that every port sample has.
  std::string_view help;
  Profiles profiles = Profiles::kFull;

  std::vector<std::string_view> label_names() const {
    std::vector<std::string_view> names;
    for (const auto part : std::views::split(labels, ','))
      names.emplace_back(part.begin(), part.end());
    return names;
  }
};

struct Label {
  std::string_view name;
  std::string_view value;  // Any bytes: the sink repairs and escapes them.
};
// For arguments only: like a span, it does not keep what it refers to.
struct Labels : std::span<const Label> {
  // NOLINTNEXTLINE(modernize-use-equals-default): it mistakes an inherited constructor for ours.
  using std::span<const Label>::span;
  Labels(std::initializer_list<Label> list) : span(list.begin(), list.size()) {}
};

// Integers are printed exactly.
using Value = std::variant<std::uint64_t, double>;

// The guid, port, remote_guid and remote_port labels, and the names that an option adds to them.
struct PortLabels {
  PortKey key;
  PortKey peer;  // Both of its labels are empty when it is unknown.
  std::string_view name;
  std::string_view peer_name;
};

class MetricSink {
 public:
  virtual ~MetricSink() = default;

  // Starts a family, at most once a report. False means that its samples are not wanted.
  // A family that gets no sample is left out.
  virtual bool family(const MetricSpec& spec) = 0;

  // A read time other than 0 becomes the sample's timestamp, unless timestamps are off.
  // Port samples go to their link's shard, node samples (labelled guid) to their node's, and the
  // others to the first.
  virtual void port_sample(const PortLabels& port, Labels labels, Value value,
                           UnixMillis read_time = 0) = 0;
  virtual void node_sample(Guid guid, Labels labels, Value value) = 0;
  virtual void sample(Labels labels, Value value, UnixMillis read_time = 0) = 0;
};

// Immutable results, which any number of threads may write out at once.
class Report {
 public:
  virtual ~Report() = default;
  virtual void write(MetricSink& sink) const = 0;
};

// A stamped sample is left out once it is this old: Prometheus would not show it, and in the end
// would refuse it.
inline constexpr Duration kOldestStampedSample = std::chrono::minutes(5);

// How a collector's latest round went. Exported with the exporter's own metrics.
struct CollectorStatus {
  CollectorId id = nullptr;
  bool success = false;
  Duration duration{};
};

}  // namespace ibfabric
