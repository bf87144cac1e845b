#include "fabric/subnet/connection.h"

#include <algorithm>
#include <utility>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kLocalPortSilent =
    "the local port does not answer: check the adapter, and the M_Key setting";
constexpr Duration kDiscoveryPollInterval = 2ms;
// After a restart, a discovery that ends within this time saves checking link by link.
constexpr Duration kWaitForQuickDiscovery = 250ms;
// However often the fabric changes, discovery runs for a tenth of the time at most.
constexpr int kDiscoveryRestFactor = 10;

}  // namespace

Task<std::string> FabricConnection::check() {
  if (std::optional<std::string> problem = pipeline_.open()) {
    doubts_lids_ = true;
    co_return *problem;
  }
  std::string problem = co_await check_local_port();
  if (!problem.empty()) {
    // Opening it again brings a new P_Key table, but cures no silence, and replies may yet come.
    if (problem != kLocalPortSilent) pipeline_.close();
    co_return problem;
  }
  const Topology& topology = inventory_.topology();
  const auto knows_fabric = [&] { return topology.local == local_; };
  if (knows_fabric() && discovery_started_) co_return "";

  if (!discovering_ && (!discovery_started_ || pipeline_.now() >= earliest_wanted_)) {
    start_discovery(pipeline_.now());
  }
  const Instant patience_ends = pipeline_.now() + kWaitForQuickDiscovery;
  while (discovering_ && (!knows_fabric() || pipeline_.now() < patience_ends)) {
    co_await pipeline_.sleep_for(kDiscoveryPollInterval);
    advance_discovery(pipeline_.now(), false);
  }
  if (knows_fabric()) co_return "";
  problem = stats_.discovery_problem;
  co_return problem.empty() ? "discovery started from another port: set --fabric.device" : problem;
}

Task<std::string> FabricConnection::check_local_port() {
  const Route here;
  Mad request = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, here);
  Reply reply = co_await pipeline_.request(kPermissiveLid, request, Priority::kUrgent);
  const NodeInfo node = decode_node_info(reply.mad.payload());
  const bool is_switch = node.type == NodeType::kSwitch;
  const PortKey local{node.guid, is_switch ? PortNumber{0} : node.arrival_port};
  request = Mad::subnet_get(SubnetAttribute::kPortInfo, local.port, here);
  if (reply.ok()) reply = co_await pipeline_.request(kPermissiveLid, request, Priority::kUrgent);

  const EndPortInfo end = decode_end_port_info(reply.mad.payload());
  const LinkStatus link = decode_link_status(reply.mad.payload(), end.capabilities);
  std::string problem;
  // On older kernels, refused sends are the only sign that the driver was reloaded.
  if (reply.outcome == Outcome::kDeviceLost || reply.outcome == Outcome::kSendFailed) {
    problem = kDeviceLostProblem;
  } else if (!reply.ok()) {
    problem = kLocalPortSilent;
  } else if (!is_switch && !link.physically_up()) {
    problem = "the local port is down: check its cable";
  } else if (!is_unicast(end.lid) || (!is_switch && !link.active())) {
    problem = "the local port is up but not Active: check that a subnet manager is running";
  }
  if (!problem.empty()) {
    // Anything may happen while the fabric is out of sight.
    lids_ = {0, 0};
    doubts_lids_ = true;
    co_return problem;
  }
  note_lids(end);
  local_ = local;
  if (const Port* known = inventory_.topology().find(local);
      known != nullptr && !known->link.active()) {
    links_.check(local);
  }
  co_return problem;
}

Task<> FabricConnection::check_lids() {
  const Mad request = Mad::subnet_get(SubnetAttribute::kPortInfo, local_.port, {});
  const Reply reply = co_await pipeline_.request(kPermissiveLid, request, Priority::kUrgent);
  if (reply.ok()) {
    note_lids(decode_end_port_info(reply.mad.payload()));
  } else {
    doubts_lids_ = true;
  }
}

void FabricConnection::note_lids(const EndPortInfo& local) {
  const std::pair lids(local.lid, local.subnet_manager_lid);
  if (std::exchange(lids_, lids).value_or(lids) == lids) return;
  doubts_lids_ = true;
  discovery_wanted_ = true;
}

Instant FabricConnection::next_discovery() const {
  if (!discovery_started_) return Instant::max();
  const Instant regular = *discovery_started_ + options_.discovery_interval;
  return discovery_wanted_ ? std::min(regular, earliest_wanted_) : regular;
}

Instant FabricConnection::advance_discovery(Instant now, bool may_start) {
  discovery_wanted_ |= links_.take_discovery_wish();
  if (discovering_ && now >= next_poll_) {
    next_poll_ = now + kDiscoveryPollInterval;
    if (const std::optional<DiscoveryResult> result = discoverer_.poll()) {
      finish_discovery(*result, now);
    }
  }
  if (!discovering_ && may_start && now >= next_discovery()) start_discovery(now);
  if (discovering_) return next_poll_;
  return may_start ? next_discovery() : Instant::max();
}

void FabricConnection::cancel_discovery() {
  discovery_wanted_ |= std::exchange(discovering_, false);
  discoverer_.abandon();
}

void FabricConnection::start_discovery(Instant now) {
  if (discovery_wanted_ && discovery_started_) {
    const Duration shortest =
        std::max(options_.sweep_interval, stats_.last_discovery_duration * kDiscoveryRestFactor);
    const bool lasting = now < earliest_wanted_ + rest_;
    rest_ =
        std::min(std::max(shortest, lasting ? 2 * rest_ : Duration()), options_.discovery_interval);
    earliest_wanted_ = now + rest_;
  }
  discovering_ = true;
  discovery_wanted_ = false;
  discovery_started_ = now;
  next_poll_ = now + kDiscoveryPollInterval;
  inventory_.begin_discovery();
  discoverer_.start();
}

void FabricConnection::finish_discovery(const DiscoveryResult& result, Instant now) {
  discovering_ = false;
  ++stats_.discoveries;
  stats_.discovery_problem = result.problem;
  stats_.last_discovery_duration = now - discovery_started_.value_or(now);
  if (!result.problem.empty()) {
    ++stats_.failed_discoveries;
    discovery_wanted_ = true;
    earliest_wanted_ = std::max(earliest_wanted_, now + options_.sweep_interval / 2);
    return;
  }
  inventory_.set_time(pipeline_.wall_time());
  links_.discovery_ended(result.topology, now - stats_.last_discovery_duration);
  for (const PortKey& port : inventory_.merge_discovery(result.topology)) links_.check(port);
}

}  // namespace ibfabric
