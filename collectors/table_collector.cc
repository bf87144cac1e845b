#include "collectors/table_collector.h"

#include <map>

#include "collectors/visiting_collector.h"

namespace ibfabric {
namespace {

constexpr Duration kUptimeSlack = std::chrono::seconds(5);
constexpr Duration kLargestDrift = std::chrono::minutes(1);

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
    labels.reserve(reading.labels.size());
    for (const std::string& value : reading.labels) {
      labels.push_back({names[names.size() - reading.labels.size() + labels.size()], value});
    }
    const Node* node = snapshot_->topology->find(key.guid);
    if (const PortRow* row = snapshot_->find(key); row != nullptr && row->answering) {
      sink.port_sample(row->labels(), labels, *reading.value);
    } else if (key.port == 0 && node != nullptr && snapshot_->is_reachable(*node)) {
      sink.node_sample(key.guid, labels, *reading.value);
    }
  }

  std::span<const AttributeRow> rows_;
  std::shared_ptr<const FabricSnapshot> snapshot_;
  std::shared_ptr<const std::vector<Readings>> readings_;
};

class TableCollector final : public VisitingCollector {
 public:
  TableCollector(std::span<const AttributeRow> rows, CollectorId paced_as)
      : VisitingCollector(paced_as), rows_(rows), readings_(rows.size()) {}

  void add_evidence(Evidence& evidence, const MonitorOptions& /*options*/) override {
    std::ranges::move(std::exchange(restarts_, {}), std::back_inserter(evidence.events));
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> events) override {
    revisit_changed_links(events);
    for (const FabricEvent& event : events) {
      if (!is_link_change(event)) continue;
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

  void forget_absent(const Topology& topology) override {
    const auto is_absent = [&](const auto& entry) {
      return topology.find(entry.first.guid) == nullptr;
    };
    for (Readings& readings : readings_) std::erase_if(readings, is_absent);
    std::erase_if(boots_, is_absent);
  }

  Task<bool> visit(const Visit& visit) override {
    bool answered = false;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (const PortKey port : visit.ports) {
        const bool settled = co_await ask(visit.subnet, row, port);
        answered |= settled;
        if (rows_[row].scope == AttributeRow::Scope::kNode) break;
      }
    }
    co_return answered;
  }

  Task<bool> ask(Subnet& subnet, std::size_t index, PortKey port) {
    const AttributeRow& row = rows_[index];
    const PortKey subject = subject_of(row, port);
    const std::optional<Target> target = subnet.find_target(port, Priority::kBackground);
    const bool is_current = row.refresh == AttributeRow::Refresh::kWhenLinkChanges &&
                            readings_[index].contains(subject);
    if (!target || is_current) co_return true;
    const Reply reply = co_await subnet.ask(*target, row.attribute);
    if (readings_[index].erase(subject) != 0 || reply.ok()) published_.reset();
    if (!reply.ok()) co_return reply.outcome == Outcome::kUnsupported;
    for (const Field& field : row.fields) {
      FieldReading& reading = readings_[index][subject].emplace_back();
      reading.value = field.value(reply.mad);
      if (field.labels != nullptr) reading.labels = field.labels(reply.mad);
      if (field.is_uptime && reading.value) {
        reading.value =
            note_uptime(*target, std::get<std::uint64_t>(*reading.value), subnet.moment());
      }
    }
    co_return true;
  }

  // Returns the time of the boot. Clocks drift and jump, so only an uptime that began after the
  // last reading shows a restart.
  std::uint64_t note_uptime(const Target& target, std::uint64_t seconds, Moment now) {
    const Duration uptime = std::chrono::seconds(seconds);
    const UnixMillis booted = std::max<UnixMillis>(0, now.wall - to_millis(uptime));
    const auto [known, is_new] = boots_.try_emplace(target.agent, Boot{booted});
    Boot& boot = known->second;
    const bool restarted = !is_new &&
                           uptime + kUptimeSlack < boot.uptime + (now.instant - boot.read) &&
                           uptime <= now.instant - boot.read;
    if (restarted) {
      const PortKey peer = target.agent.port != 0 ? target.peer : PortKey{};
      restarts_.push_back({EventKind::kRestarted, target.agent, peer, booted, now.wall});
    }
    if (restarted || std::abs(booted - boot.time) > to_millis(kLargestDrift)) boot.time = booted;
    boot.uptime = uptime;
    boot.read = now.instant;
    return static_cast<std::uint64_t>(boot.time / 1000);
  }

  struct Boot {
    UnixMillis time = 0;
    Duration uptime{};  // At the last reading.
    Instant read{};
  };

  std::span<const AttributeRow> rows_;
  std::vector<Readings> readings_;                          // By row.
  std::shared_ptr<const std::vector<Readings>> published_;  // Null when out of date.
  std::map<PortKey, Boot> boots_;                           // By end port.
  std::vector<FabricEvent> restarts_;
};

}  // namespace

std::unique_ptr<Collector> make_table_collector(std::span<const AttributeRow> rows,
                                                CollectorId paced_as) {
  return std::make_unique<TableCollector>(rows, paced_as);
}

}  // namespace ibfabric
