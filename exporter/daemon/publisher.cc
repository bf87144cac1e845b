#include "exporter/daemon/publisher.h"

#include <utility>

namespace ibfabric {
namespace {

class GaugeSink final : public MetricSink {
 public:
  explicit GaugeSink(MetricSink& sink) : sink_(sink) {}

  bool family(const MetricSpec& spec) override {
    wanted_ = spec.type != MetricType::kCounter && sink_.family(spec);
    return wanted_;
  }
  void port_sample(const PortLabels& port, Labels labels, Value value, UnixMillis time) override {
    if (wanted_) sink_.port_sample(port, labels, value, time);
  }
  void node_sample(Guid guid, Labels labels, Value value) override {
    if (wanted_) sink_.node_sample(guid, labels, value);
  }
  void sample(Labels labels, Value value, UnixMillis time) override {
    if (wanted_) sink_.sample(labels, value, time);
  }

 private:
  MetricSink& sink_;
  bool wanted_ = false;
};

class GaugeReport final : public Report {
 public:
  explicit GaugeReport(std::shared_ptr<const Report> whole) : whole_(std::move(whole)) {}

  void write(MetricSink& sink) const override {
    GaugeSink gauges(sink);
    whole_->write(gauges);
  }

 private:
  std::shared_ptr<const Report> whole_;
};

}  // namespace

void withhold_totals(Publication& publication) {
  for (auto& report : publication.reports) report = std::make_shared<GaugeReport>(report);
}

Publisher::Publisher(StateStore& store, PublicationSlot& slot)
    : store_(store), slot_(slot), thread_([this] { run(); }) {}

Publisher::~Publisher() {
  finish({});
  thread_.join();
}

void Publisher::submit(Publication publication, std::string state) {
  {
    const std::scoped_lock lock(mutex_);
    publication_ = std::move(publication);
    if (!state.empty()) state_ = std::move(state);
  }
  changed_.notify_one();
}

void Publisher::finish(std::string state) {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    if (!state.empty()) state_ = std::move(state);
  }
  changed_.notify_one();
}

void Publisher::run() {
  for (bool stopping = false; !stopping;) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stopping_ || publication_; });
    std::optional<Publication> publication = std::exchange(publication_, std::nullopt);
    std::string state = std::exchange(state_, {});
    stopping = stopping_;
    lock.unlock();

    busy_.start();
    const bool may_serve = store_.save(std::move(state));
    if (publication && !may_serve) withhold_totals(*publication);
    if (publication && !stopping) slot_.publish(std::move(*publication));
    busy_.stop();
  }
}

}  // namespace ibfabric
