#include "exporter/api/sample_labels.h"

namespace ibfabric {
namespace {

class LabelSink final : public MetricSink {
 public:
  LabelSink(std::string_view family, std::vector<LabelMap>& found)
      : family_(family), found_(found) {}

  bool family(const MetricSpec& spec) override { return spec.name == family_; }
  void port_sample(const PortLabels& /*port*/, Labels /*labels*/, Value /*value*/,
                   UnixMillis /*time*/) override {}
  void node_sample(Guid /*guid*/, Labels /*labels*/, Value /*value*/) override {}
  void sample(Labels labels, Value /*value*/, UnixMillis /*time*/) override {
    LabelMap& copy = found_.emplace_back();
    for (const Label& label : labels) copy.emplace(label.name, label.value);
  }

 private:
  std::string_view family_;
  std::vector<LabelMap>& found_;
};

}  // namespace

std::vector<LabelMap> labels_in(const Publication& publication, std::string_view family) {
  std::vector<LabelMap> found;
  LabelSink sink(family, found);
  for (const auto& report : publication.reports) report->write(sink);
  return found;
}

}  // namespace ibfabric
