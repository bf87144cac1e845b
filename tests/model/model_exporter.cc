#include "tests/model/model_exporter.h"

#include <stdexcept>

namespace ibfabric::model {

FabricMonitor& ModelExporter::monitor() {
  if (!monitor_) {
    monitor_ =
        std::make_unique<FabricMonitor>(wire, wire, options, make_source ? make_source() : nullptr);
    if (!state.empty()) monitor_->restore(state);
  }
  return *monitor_;
}

void ModelExporter::kill() {
  monitor_.reset();
  wire.close();
}

void ModelExporter::accept(SweepResult result) {
  if (std::string saved = monitor_->state(); !saved.empty()) state = std::move(saved);
  events.insert(events.end(), result.events.begin(), result.events.end());
  latest_ = std::move(result);
  if (on_result) on_result(latest_);
}

const FabricSnapshot& ModelExporter::sweep(int count) {
  for (int i = 0; i < count; ++i) {
    std::optional<SweepResult> result = monitor().run_until(fabric_.now() + std::chrono::hours(1));
    if (!result) throw std::runtime_error("no sweep ended within an hour");
    accept(std::move(*result));
  }
  return snapshot();
}

void ModelExporter::run_for(Duration duration) {
  const Instant limit = fabric_.now() + duration;
  while (fabric_.now() < limit) {
    if (std::optional<SweepResult> result = monitor().run_until(limit)) accept(std::move(*result));
  }
}

ClearRole ModelExporter::role(ClearScope scope) const { return stats().clear_role(scope); }

std::optional<std::uint64_t> ModelExporter::total(PortKey port, CounterId counter) const {
  const PortRow* row = snapshot().find(port);
  return row == nullptr ? std::nullopt : snapshot().total(*row, counter);
}

Samples ModelExporter::samples() const {
  Samples samples;
  for (const auto& report : latest_.reports) report->write(samples);
  return samples;
}

void run_together(const std::vector<ModelExporter*>& exporters, Duration duration) {
  constexpr Duration kTurn = std::chrono::milliseconds(20);
  const Attachment& clock = exporters.front()->wire;
  for (const Instant limit = clock.now() + duration; clock.now() < limit;) {
    for (ModelExporter* exporter : exporters) exporter->run_for(kTurn);
  }
}

}  // namespace ibfabric::model
