#include "tests/model/samples.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <stdexcept>

#include "collectors/registry.h"

namespace ibfabric::model {

double Sample::number() const {
  return std::visit([](auto held) { return static_cast<double>(held); }, value);
}

LabelValues labels_of(PortKey port) {
  return {{"guid", format_guid(port.guid)}, {"port", std::to_string(port.port)}};
}

std::vector<Sample> Samples::find(std::string_view name, const LabelValues& labels) const {
  std::vector<Sample> found;
  std::ranges::copy_if(samples_, std::back_inserter(found), [&](const Sample& candidate) {
    return candidate.name == name && std::ranges::includes(candidate.labels, labels);
  });
  return found;
}

std::optional<double> Samples::value(std::string_view name, const LabelValues& labels) const {
  const std::vector<Sample> found = find(name, labels);
  if (found.size() > 1) throw std::logic_error("several samples of " + std::string(name));
  if (found.empty()) return {};
  return found.front().number();
}

bool Samples::family(const MetricSpec& spec) {
  const std::vector<MetricSpec> declared =
      spec.collector != nullptr ? metrics_of(spec.collector) : std::vector{spec};
  if (std::ranges::count(declared, spec.name, &MetricSpec::name) != 1) {
    throw std::logic_error(std::string(spec.name) + " is not among its collector's metrics");
  }
  family_ = spec;
  return true;
}

void Samples::port_sample(const PortLabels& port, Labels labels, Value value,
                          UnixMillis read_time) {
  LabelValues identity = labels_of(port.key);
  identity["remote_guid"] = port.peer.known() ? format_guid(port.peer.guid) : "";
  identity["remote_port"] = port.peer.known() ? std::to_string(port.peer.port) : "";
  keep(std::move(identity), labels, value, read_time);
}

void Samples::node_sample(Guid guid, Labels labels, Value value) {
  keep({{"guid", format_guid(guid)}}, labels, value, 0);
}

void Samples::sample(Labels labels, Value value, UnixMillis read_time) {
  keep({}, labels, value, read_time);
}

void Samples::keep(LabelValues identity, Labels labels, Value value, UnixMillis read_time) {
  const bool is_port = identity.contains("remote_port");
  for (const Label& label : labels) identity[std::string(label.name)] = label.value;
  std::set<std::string_view> names;
  for (const auto& entry : identity) names.insert(entry.first);
  std::set<std::string_view> declared;
  std::ranges::copy(family_.label_names(), std::inserter(declared, declared.end()));
  if (is_port) declared.insert({"guid", "port", "remote_guid", "remote_port"});
  if (names != declared) {
    throw std::logic_error(std::string(family_.name) + " has other labels than it declares");
  }
  samples_.push_back({std::string(family_.name), std::move(identity), value, read_time});
}

}  // namespace ibfabric::model
