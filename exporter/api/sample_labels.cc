#include "exporter/api/sample_labels.h"

namespace ibfabric {
namespace {

class SampleSink final : public MetricSink {
 public:
  SampleSink(std::string_view family, PortKey port, std::vector<FoundSample>& found)
      : family_(family), port_(port), found_(found) {}

  bool family(const MetricSpec& spec) override { return spec.name == family_; }
  void port_sample(const PortLabels& port, Labels labels, Value value,
                   UnixMillis /*time*/) override {
    if (port.key == port_) keep(0, labels, value);
  }
  void node_sample(Guid guid, Labels labels, Value value) override { keep(guid, labels, value); }
  void sample(Labels labels, Value value, UnixMillis /*time*/) override { keep(0, labels, value); }

 private:
  void keep(Guid node, Labels labels, Value value) {
    FoundSample& copy = found_.emplace_back(FoundSample{node});
    for (const Label& label : labels) copy.labels.emplace(label.name, label.value);
    copy.value = std::visit([](auto number) { return static_cast<double>(number); }, value);
  }

  std::string_view family_;
  PortKey port_;
  std::vector<FoundSample>& found_;
};

}  // namespace

std::vector<FoundSample> find_samples(std::span<const std::shared_ptr<const Report>> reports,
                                      std::string_view family, PortKey port) {
  std::vector<FoundSample> found;
  SampleSink sink(family, port, found);
  for (const auto& report : reports) report->write(sink);
  return found;
}

std::vector<LabelMap> labels_in(const Publication& publication, std::string_view family) {
  std::vector<LabelMap> found;
  for (FoundSample& sample : find_samples(publication.reports, family))
    found.push_back(std::move(sample.labels));
  return found;
}

}  // namespace ibfabric
