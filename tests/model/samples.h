#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/metric.h"

namespace ibfabric::model {

using LabelValues = std::map<std::string, std::string>;

struct Sample {
  std::string name;
  LabelValues labels;
  Value value;
  UnixMillis read_time = 0;

  double number() const;
};

// The guid and port labels.
LabelValues labels_of(PortKey port);

// Keeps what reports write, for tests to look through. Throws if a family is not in the registry,
// or a sample's labels are not those that its family declares.
class Samples final : public MetricSink {
 public:
  Samples() = default;
  explicit Samples(const Report& report) { report.write(*this); }

  // Those of that name whose labels include these.
  std::vector<Sample> find(std::string_view name, const LabelValues& labels = {}) const;
  // Nothing if there is no such sample. Throws if there are several.
  std::optional<double> value(std::string_view name, const LabelValues& labels = {}) const;
  const std::vector<Sample>& all() const { return samples_; }

  bool family(const MetricSpec& spec) override;
  void port_sample(const PortLabels& port, Labels labels, Value value,
                   UnixMillis read_time) override;
  void node_sample(Guid guid, Labels labels, Value value) override;
  void sample(Labels labels, Value value, UnixMillis read_time) override;

 private:
  void keep(LabelValues identity, Labels labels, Value value, UnixMillis read_time);

  MetricSpec family_;
  std::vector<Sample> samples_;
};

}  // namespace ibfabric::model
