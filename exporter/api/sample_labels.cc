#include "exporter/api/sample_labels.h"

namespace ibfabric {
namespace {

// Keeps one family's samples: those of one port, or with an unknown port, those about none.
class SampleSink final : public MetricSink {
 public:
  SampleSink(std::string_view family, PortKey port, std::vector<PortSample>& found)
      : family_(family), port_(port), found_(found) {}

  bool family(const MetricSpec& spec) override { return spec.name == family_; }
  void port_sample(const PortLabels& port, Labels labels, Value value,
                   UnixMillis /*time*/) override {
    if (port.key == port_) keep(labels, value);
  }
  void node_sample(Guid /*guid*/, Labels /*labels*/, Value /*value*/) override {}
  void sample(Labels labels, Value value, UnixMillis /*time*/) override {
    if (!port_.known()) keep(labels, value);
  }

 private:
  void keep(Labels labels, Value value) {
    PortSample& copy = found_.emplace_back();
    for (const Label& label : labels) copy.labels.emplace(label.name, label.value);
    copy.value = std::visit([](auto number) { return static_cast<double>(number); }, value);
  }

  std::string_view family_;
  PortKey port_;
  std::vector<PortSample>& found_;
};

}  // namespace

std::vector<PortSample> samples_at(const Publication& publication, std::string_view family,
                                   PortKey port) {
  std::vector<PortSample> found;
  SampleSink sink(family, port, found);
  for (const auto& report : publication.reports) report->write(sink);
  return found;
}

std::vector<LabelMap> labels_in(const Publication& publication, std::string_view family) {
  std::vector<LabelMap> found;
  for (PortSample& sample : samples_at(publication, family, {}))
    found.push_back(std::move(sample.labels));
  return found;
}

}  // namespace ibfabric
