// The subnet's course through a sweep. subnet_requests.cc has the rest.

#include "fabric/subnet/subnet.h"

#include <algorithm>

namespace ibfabric {
namespace {

// A sweep that finds trouble waits this long, at most, to publish its cause along with it.
constexpr Duration kLongestWaitForLinkChecks = std::chrono::seconds(1);
constexpr std::string_view kLockedOutProblem =
    "other nodes answer SMPs but no performance MAD: make this host a full member of their "
    "partition, or set --fabric.p-key";

}  // namespace

Subnet::Subnet(Transport& transport, Discoverer& discoverer, const SubnetOptions& options)
    : options_(options),
      pipeline_(transport, options.pipeline),
      links_(pipeline_, inventory_, agents_, options),
      connection_(pipeline_, discoverer, inventory_, links_, options) {}

void Subnet::options_changed() {
  pipeline_.set_options(options_.pipeline);
  inventory_.names_changed();
}

Task<std::string> Subnet::connect() {
  // The P_Key may have moved to another place in the port's table.
  if (locked_out_) pipeline_.close();
  const std::string problem = co_await connection_.check();
  connected_ = problem.empty();
  if (connection_.take_doubt_about_lids()) agents_.distrust_lids();
  co_return problem;
}

Instant Subnet::start_due_work(Instant now) {
  const Instant wake = connection_.advance_discovery(now, is_connected());
  if (is_connected()) links_.start_due_work();
  return wake;
}

Task<> Subnet::follow_up_sweep() {
  const auto links_checked = [&] { return links_.caught_up(); };
  const Duration patience = std::min(kLongestWaitForLinkChecks, options_.sweep_interval / 4);
  co_await pipeline_.wait_for(links_checked, now() + patience);
  co_await connection_.check_lids();
  if (connection_.take_doubt_about_lids()) agents_.distrust_lids();
  // Discoveries and link checks find moved LIDs, too.
  for (const auto& [key, agent] : agents_.all()) {
    const std::span<const Port> ports = topology().served_by(key);
    if (agent.former_lid != 0 && !ports.empty() && is_unicast(ports.front().lid)) {
      agents_.note_lid(key, ports.front().lid);
    }
  }
}

std::string Subnet::end_sweep(Instant started) {
  if (!pipeline_.is_open()) return std::string(kDeviceLostProblem);
  links_.recheck_troubled_links();
  locked_out_ = !has_any_answered_since(started) &&
                std::ranges::any_of(agents_.all(), [&](const auto& entry) {
                  return entry.second.silent && entry.second.answers_smps &&
                         entry.first.guid != topology().local.guid;
                });
  return std::string(locked_out_ ? kLockedOutProblem : "");
}

std::shared_ptr<const Topology> Subnet::publish(
    const std::function<UnixMillis(PortKey)>& last_read) {
  agents_.end_doubt();
  inventory_.set_time(wall_time());
  if (inventory_.settle(options_.retention, last_read)) agents_.keep_only(topology());
  return inventory_.publish(options_.node_names);
}

std::vector<FabricEvent> Subnet::take_events() {
  std::vector<FabricEvent> events = inventory_.take_events();
  if (locked_out_ || !is_connected()) return events;
  const auto wall_time_of = [&](Instant time) { return wall_time() - to_millis(now() - time); };
  for (const auto& [key, agent] : agents_.all()) {
    if (agent.is_unreachable() == agent.reported_unreachable) continue;
    agents_.note_reported(key);
    const Port* port = topology().find(key);
    const PortKey peer = port != nullptr ? port->peer : PortKey{};
    const UnixMillis fell_silent = wall_time_of(agent.silent_since);
    if (agent.is_unreachable()) {
      const UnixMillis answered = wall_time_of(agent.last_answer.value_or(agent.silent_since));
      events.push_back({EventKind::kNodeSilent, key, peer, answered, fell_silent});
    } else {
      events.push_back({EventKind::kNodeAnswers, key, peer, fell_silent, wall_time()});
    }
  }
  return events;
}

SubnetStats Subnet::stats() const {
  return {connection_.stats(), links_.checks(), pipeline_.stats(), wrong_nodes_, unverified_nodes_};
}

void Subnet::pause() {
  links_.cancel();
  connection_.cancel_discovery();
  connected_ = false;
}

}  // namespace ibfabric
