#include "collectors/sl2vl/sl2vl_collector.h"

#include <algorithm>
#include <utility>

#include "collectors/collector.h"
#include "collectors/sl2vl/sl2vl_report.h"
#include "collectors/sl2vl/sl2vl_schedule.h"
#include "collectors/sl2vl/table_reader.h"
#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {
namespace {

constexpr Duration kSilentNodeRest = std::chrono::minutes(5);

// An input that carries traffic to `output`, since maps can depend on the input.
PortNumber typical_input(const Node& node, PortNumber output) {
  if (!node.is_switch()) return 0;
  const auto input =
      std::ranges::find_if(node.ports, [&](const Port& port) { return port.number != output; });
  return input == node.ports.end() ? 0 : input->number;
}

class Sl2vlCollector final : public Collector {
 public:
  // Other collectors report silent nodes, so a round fails only if no node answers.
  Task<bool> collect(Subnet& subnet, const MonitorOptions& options) override {
    schedule_.start_round();
    answered_ = unanswered_ = false;
    Task<> working = work_off_schedule(subnet, options);
    co_await working;
    co_return answered_ || !unanswered_;
  }

  Task<> between_rounds(Subnet& subnet, const MonitorOptions& options) override {
    return work_off_schedule(subnet, options);
  }

  void add_evidence(Evidence& evidence, const MonitorOptions& /*options*/) override {
    std::ranges::move(std::exchange(events_, {}), std::back_inserter(evidence.events));
  }

  std::shared_ptr<const Report> report(std::shared_ptr<const FabricSnapshot> snapshot,
                                       std::span<const FabricEvent> /*events*/) override {
    if (snapshot->topology && snapshot->topology != seen_.lock()) {
      seen_ = snapshot->topology;
      store_.keep_only(*snapshot->topology);
      schedule_.topology_changed();
    }
    return std::make_shared<Sl2vlReport>(std::move(snapshot), store_.publish());
  }

  void save(MessageWriter& out) const override {
    out.numbers(schedule_.last_rechecked.guid, schedule_.last_rechecked.port);
    store_.save(out);
  }

  void restore(const Message& in) override {
    schedule_.last_rechecked = {in.number(1), in.number<PortNumber>(2)};
    store_.restore(in);
  }

 private:
  Task<> work_off_schedule(Subnet& subnet, const MonitorOptions& options) {
    const Pipeline& pipeline = subnet.pipeline();
    while (true) {
      if (schedule_.is_behind(pipeline.now())) schedule_.add_due_ports(subnet.topology(), store_);
      const std::optional<Sl2vlSchedule::Step> step = schedule_.next();
      if (!step) break;
      Task<> reading = read(subnet, options, *step);
      co_await reading;
    }
  }

  Task<> read(Subnet& subnet, const MonitorOptions& options, Sl2vlSchedule::Step step) {
    Pipeline& pipeline = subnet.pipeline();
    const PortKey key = step.port;
    const Port* port = subnet.topology().find(key);
    if (port == nullptr || !has_settled_tables(*port)) co_return;
    const std::optional<Route> route = subnet.routes().to(key);
    if (!route) co_return schedule_.rest(step, pipeline.now() + kSilentNodeRest);

    const Node& node = *subnet.topology().find(key.guid);
    const std::size_t tables = tables_per_output(node);
    OutputRequest request = OutputRequest::of(node, key.port, *route);
    if (!step.whole) request.inputs.assign(1, typical_input(node, key.port));

    reader_.set_budget(options.sl2vl_smps_per_second);
    Task<OutputReading> asking = reader_.read(pipeline, request);
    OutputReading reading = co_await asking;
    if (store_.contradicts(key, reading.tables)) {
      const bool confirmed = co_await is_still_active(subnet, key);
      if (confirmed)
        events_.push_back(
            {.kind = EventKind::kMapChanged, .port = key, .before = subnet.wall_time()});
      if (!confirmed) reading = {.outcome = Outcome::kTimeout};
    }
    store_.record(key, std::move(reading.tables));

    const bool unsupported = reading.outcome == Outcome::kUnsupported;
    if (reading.outcome != Outcome::kOk) {
      (unsupported ? answered_ : unanswered_) = true;
      co_return schedule_.rest(step,
                               unsupported ? Instant::max() : pipeline.now() + kSilentNodeRest);
    }
    answered_ = true;
    if (!step.whole && request.is_switch) {
      const OutputMaps* known = store_.find(key);
      schedule_.follow_up(key, known == nullptr || known->tables() < tables);
    }
  }

  // A cable may have been moved, or a node restarted, since the topology was last checked.
  Task<bool> is_still_active(Subnet& subnet, PortKey key) {
    const std::optional<Target> target = subnet.find_target(key, Priority::kBackground);
    if (!target) co_return false;
    co_await reader_.take_turn(subnet.pipeline(), 3);
    const bool verified = co_await subnet.verify(*target, subnet.now());
    if (!verified) co_return false;
    const Mad request = Mad::subnet_get(SubnetAttribute::kPortInfo, key.port);
    const Reply reply = co_await subnet.send_by_route(*target, request);
    co_return reply.ok() && decode_link_status(reply.mad.payload(), {}).active();
  }

  std::vector<FabricEvent> events_;
  Sl2vlStore store_;
  Sl2vlSchedule schedule_;
  TableReader reader_;
  std::weak_ptr<const Topology> seen_;
  bool answered_ = false;  // In this round, like the next.
  bool unanswered_ = false;
};

}  // namespace

constinit const CollectorSpec kSl2vlCollector = {
    .name = "sl2vl",
    .summary = "SL-to-VL maps",
    .interval = std::chrono::hours(1),
    .interval_help = "How often a pass over the SL-to-VL tables starts.",
    .metrics = sl2vl_metrics,
    .make = make_collector<Sl2vlCollector>,
    .in_once = false};  // A round can take hours, so it has a command of its own.

}  // namespace ibfabric
