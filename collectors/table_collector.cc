#include "collectors/table_collector.h"

#include <map>

#include "fabric/mad/workers.h"

namespace ibfabric {
namespace {

constexpr std::size_t kNodesAskedAtOnce = 8;

struct FieldReading {
  std::optional<Value> value;
  std::vector<std::string> labels;
};
// Of one attribute, by port, or by a node's port 0, and then in the order of its fields.
using Readings = std::map<PortKey, std::vector<FieldReading>>;

class TableReport final : public Report {
 public:
  TableReport(std::span<const AttributeRow> rows, std::shared_ptr<const FabricSnapshot> snapshot,
              std::shared_ptr<const std::vector<Readings>> readings)
      : rows_(rows), snapshot_(std::move(snapshot)), readings_(std::move(readings)) {}

  void write(MetricSink& sink) const override {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (std::size_t field = 0; field < rows_[row].fields.size(); ++field) {
        const MetricSpec& metric = *rows_[row].fields[field].metric;
        if (!sink.family(metric)) continue;
        for (const auto& [key, fields] : (*readings_)[row]) write(sink, metric, key, fields[field]);
      }
    }
  }

 private:
  void write(MetricSink& sink, const MetricSpec& metric, PortKey key,
             const FieldReading& reading) const {
    if (!reading.value) return;
    const std::vector<std::string_view> names = metric.label_names();
    std::vector<Label> labels;
    for (const std::string& value : reading.labels) {
      labels.push_back({names[names.size() - reading.labels.size() + labels.size()], value});
    }
    const Node* node = snapshot_->topology->find(key.guid);
    if (const PortRow* row = snapshot_->find(key); row != nullptr && row->answering) {
      sink.port_sample(row->labels, labels, *reading.value);
    } else if (key.port == 0 && node != nullptr && snapshot_->is_reachable(*node)) {
      sink.node_sample(key.guid, labels, *reading.value);
    }
  }

  std::span<const AttributeRow> rows_;
  std::shared_ptr<const FabricSnapshot> snapshot_;
  std::shared_ptr<const std::vector<Readings>> readings_;
};

class TableCollector final : public Collector {
 public:
  explicit TableCollector(std::span<const AttributeRow> rows)
      : rows_(rows), readings_(rows.size()) {}

  Task<bool> collect(Subnet& subnet, const MonitorOptions& /*options*/) override {
    const std::vector<PortKey> agents = subnet.reachable_agents();
    answered_ = unanswered_ = false;
    const Job job = [&](std::size_t index) { return ask_agent(subnet, agents[index]); };
    co_await run_jobs(agents.size(), kNodesAskedAtOnce, job);
    for (Readings& readings : readings_) {
      std::erase_if(readings, [&](const auto& entry) {
        return subnet.topology().served_by(entry.first).empty();
      });
    }
    co_return answered_ || !unanswered_;
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> events) override {
    for (const FabricEvent& event : events) {
      if (event.kind == EventKind::kErrors) continue;
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (rows_[row].refresh != AttributeRow::Refresh::kWhenLinkChanges) continue;
        for (const PortKey end : {event.port, event.peer}) {
          if (readings_[row].erase(subject_of(rows_[row], end)) != 0) published_.reset();
        }
      }
    }
    if (!published_) published_ = std::make_shared<std::vector<Readings>>(readings_);
    return std::make_shared<TableReport>(rows_, std::move(snapshot), published_);
  }

 private:
  static PortKey subject_of(const AttributeRow& row, PortKey port) {
    return row.scope == AttributeRow::Scope::kNode ? PortKey{port.guid, 0} : port;
  }

  Task<> ask_agent(Subnet& subnet, PortKey agent) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      std::vector<PortKey> ports = subnet.topology().keys_served_by(agent);
      if (rows_[row].scope == AttributeRow::Scope::kNode && !ports.empty()) ports.resize(1);
      for (const PortKey port : ports) co_await ask(subnet, row, port);
    }
  }

  Task<> ask(Subnet& subnet, std::size_t index, PortKey port) {
    const AttributeRow& row = rows_[index];
    const PortKey subject = subject_of(row, port);
    const std::optional<Target> target = subnet.find_target(port, Priority::kBackground);
    const bool is_current = row.refresh == AttributeRow::Refresh::kWhenLinkChanges &&
                            readings_[index].contains(subject);
    if (!target || is_current) co_return;
    const Reply reply = co_await subnet.ask(*target, row.attribute);
    (reply.ok() || reply.outcome == Outcome::kUnsupported ? answered_ : unanswered_) = true;
    if (readings_[index].erase(subject) != 0 || reply.ok()) published_.reset();
    if (!reply.ok()) co_return;
    for (const Field& field : row.fields) {
      FieldReading& reading = readings_[index][subject].emplace_back();
      reading.value = field.value(reply.mad);
      if (field.labels != nullptr) reading.labels = field.labels(reply.mad);
    }
  }

  std::span<const AttributeRow> rows_;
  std::vector<Readings> readings_;                          // By row.
  std::shared_ptr<const std::vector<Readings>> published_;  // Null when out of date.
  bool answered_ = false;                                   // In this round, like the next.
  bool unanswered_ = false;
};

}  // namespace

std::unique_ptr<Collector> make_table_collector(std::span<const AttributeRow> rows) {
  return std::make_unique<TableCollector>(rows);
}

}  // namespace ibfabric
