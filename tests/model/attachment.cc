#include "tests/model/attachment.h"

#include <algorithm>

#include "tests/model/agents.h"

namespace ibfabric::model {

std::size_t Load::count(const std::function<bool(const Request&)>& matches) const {
  return std::ranges::count_if(requests, matches);
}

std::optional<std::string> Attachment::open() {
  session_.reset();
  if (!device_present_) return "no InfiniBand device";
  if (!fabric_.port(local_).link.active()) return "the local port is not active";
  session_ = std::make_shared<Session>();
  p_key_moved_ = false;
  return {};
}

void Attachment::remove_device() {
  device_present_ = false;
  if (session_) session_->dead = true;
}

Duration Attachment::travel_time() {
  Dice& dice = fabric_.dice;
  return dice.chance(faults.delayed) ? latency + dice.up_to(faults.longest_delay) : latency;
}

Duration Attachment::service_time(const Request& request) {
  if (request.mad.is_subnet() || !request.target.known()) return {};
  ModelNode& node = fabric_.node(request.target.guid);
  node.busy_until = std::max(node.busy_until, now()) + node.service_time;
  return node.busy_until - now();
}

void Attachment::count_sent(const Request& request) {
  ClassState& state = session_->of(request.mad);
  state.in_flight[request.mad.transaction()] = request.to.lid;
  state.last_second.push_back(now());
  while (now() - state.last_second.front() >= std::chrono::seconds(1)) {
    state.last_second.pop_front();
  }
  const auto to_same_lid = std::ranges::count_if(
      state.in_flight, [&](const auto& flight) { return flight.second == request.to.lid; });

  ClassLoad& totals = request.mad.is_subnet() ? load.subnet : load.performance;
  ++totals.sent;
  totals.peak_in_flight = std::max(totals.peak_in_flight, static_cast<int>(state.in_flight.size()));
  totals.peak_per_destination =
      std::max(totals.peak_per_destination, static_cast<int>(to_same_lid));
  totals.peak_per_second = std::max(totals.peak_per_second, state.last_second.size());
}

Sent Attachment::send(const Address& to, const Mad& mad, Duration timeout) {
  if (!session_ || session_->dead) return Sent::kDeviceLost;
  if (fabric_.dice.chance(faults.send_failure)) return Sent::kFailed;
  // The kernel refuses a transaction ID that is still in flight.
  if (session_->of(mad).in_flight.contains(mad.transaction())) return Sent::kFailed;
  const Request request{now(), to, mad, {}};
  count_sent(request);
  const Duration delay = travel_time();
  if (delay >= timeout) time_out(mad, now() + timeout);
  fabric_.after(delay,
                [this, sender = std::weak_ptr(session_), request, deadline = now() + timeout] {
                  if (!sender.expired()) arrive(request, deadline);
                });
  return Sent::kYes;
}

void Attachment::arrive(Request request, Instant deadline) {
  Dice& dice = fabric_.dice;
  std::optional<Mad> reply = dice.chance(faults.loss) ? std::nullopt : answer(request);
  if (request.is_set()) load.sets.push_back(request);
  if (keeps_requests) load.requests.push_back(request);

  const bool lost = !reply || (tamper && !tamper(request, *reply)) || dice.chance(faults.loss) ||
                    (request.is_set() && dice.chance(faults.lost_clear_reply));
  const Duration delay = travel_time() + (reply ? service_time(request) : Duration());
  if (now() < deadline && (lost || now() + delay >= deadline)) time_out(request.mad, deadline);
  if (lost) return;
  deliver(delay, Received::kReply, *reply);
  if (dice.chance(faults.duplicate)) deliver(delay + travel_time(), Received::kReply, *reply);
}

std::optional<Mad> Attachment::answer(Request& request) {
  const Mad& mad = request.mad;
  const std::optional<PortKey> arrival = mad.is_subnet()
                                             ? fabric_.route_directed(local_, directed_route(mad))
                                             : fabric_.route_by_lid(local_, request.to.lid);
  if (!arrival) return {};
  const bool lid_routed_smp = mad.bytes[1] == 0x01;
  if (lid_routed_smp && drops_lid_routed_smps) return {};
  if (!mad.is_subnet() && (p_key_moved_ || !in_partition) && *arrival != local_) return {};
  ModelNode& node = fabric_.node(arrival->guid);
  request.target = {node.guid, mad.is_subnet() ? arrival->port : selected_port(mad)};
  if (!node.powered || (mad.is_subnet() ? node.subnet_silent : node.performance_silent)) return {};
  if (mad.bytes[0] != 1 || mad.bytes[2] != 1) return reply_to(mad, status::kBadVersion);
  if (fabric_.dice.chance(faults.busy)) return reply_to(mad, status::kBusy);
  if (mad.is_subnet()) return answer_subnet(node, arrival->port, mad, fabric_.manager_lid(), now());

  const std::uint32_t queue_pair = std::max(request.to.queue_pair, 1U);
  if (queue_pair != std::max(node.redirect_qp, 1U)) {
    if (queue_pair != 1) return {};
    return redirect_reply(mad, request.to.lid, node.redirect_qp);
  }
  Mad reply = answer_performance(node, arrival->port, mad, now());
  if (fabric_.dice.chance(faults.garbage)) garble(request, reply);
  return reply;
}

void Attachment::garble(const Request& request, Mad& reply) {
  const bool wide = request.is(PerformanceAttribute::kPortCountersExtended);
  if (request.is(PerformanceAttribute::kClassPortInfo)) return;
  Instant& last = garbled_at_[request.target];
  if (now() - last < std::chrono::minutes(1)) return;
  last = now();
  if (fabric_.dice.chance(0.5)) return falsify_an_error_register(reply, fabric_.dice);
  const auto counters = std::span(reply.bytes).subspan(Mad::kPayloadOffset + 4);
  const std::array<std::uint8_t, 3> fills = {0x00, 0xFF, 0x01};
  std::ranges::fill(counters, fills[fabric_.dice.below(wide ? 3 : 2)]);
}

void Attachment::deliver(Duration delay, Received kind, const Mad& mad) {
  fabric_.after(delay, [sender = std::weak_ptr(session_), kind, mad] {
    const std::shared_ptr<Session> session = sender.lock();
    if (!session) return;
    session->of(mad).in_flight.erase(mad.transaction());
    if (kind != Received::kNothing) session->inbox.emplace_back(kind, mad);
  });
}

void Attachment::time_out(const Mad& request, Instant deadline) {
  constexpr std::size_t kHeaderSize = 24;
  Mad header;
  std::copy_n(request.bytes.begin(), kHeaderSize, header.bytes.begin());
  const bool reported = !fabric_.dice.chance(faults.unreported_loss);
  deliver(deadline - now(), reported ? Received::kTimeout : Received::kNothing, header);
}

Received Attachment::receive(Mad& mad, Instant deadline) {
  const auto has_news = [this] { return session_ && (session_->dead || !session_->inbox.empty()); };
  while (!has_news()) {
    if (!fabric_.step(deadline)) return Received::kNothing;
  }
  if (session_->dead) return Received::kDeviceLost;
  const Received kind = session_->inbox.front().first;
  mad = session_->inbox.front().second;
  session_->inbox.pop_front();
  return kind;
}

}  // namespace ibfabric::model
