#include "fabric/mad/pipeline.h"

#include <algorithm>

namespace ibfabric {
namespace {

using namespace std::chrono_literals;

constexpr std::uint16_t kStatusBusy = 0x0001;
constexpr std::uint16_t kStatusRedirect = 0x0002;
constexpr std::uint16_t kStatusCodeMask = 0x001C;
constexpr std::uint16_t kStatusMethodUnsupported = 0x0008;
constexpr std::uint16_t kStatusAttributeUnsupported = 0x000C;

// A redirect's payload is a ClassPortInfo.
constexpr BitField kRedirectServiceLevel = at_byte(25, 4);
constexpr BitField kRedirectLid = at_byte(28, 16);
constexpr BitField kRedirectPKey = at_byte(30, 16);
constexpr BitField kRedirectQueuePair = at_byte(33, 24);
constexpr int kMostRedirects = 2;

constexpr Duration kBusyPause = 5ms;
// The kernel reports most timeouts itself. Our own deadline is for the sends that it loses.
constexpr int kDeadlineInTimeouts = 2;
constexpr std::size_t kSetQueue = 3;

// The order in which the queues are served. Whatever happens between a read and its clear is lost,
// so a Set waits for nothing.
std::array<std::size_t, 4> order_of_turn(unsigned turn) {
  if (turn % 8 == 7) return {kSetQueue, 2, 0, 1};
  if (turn % 2 == 1) return {kSetQueue, 1, 0, 2};
  return {kSetQueue, 0, 1, 2};
}

Outcome outcome_of_status(std::uint16_t status) {
  if (status == 0) return Outcome::kOk;
  if ((status & kStatusBusy) != 0) return Outcome::kBusy;
  const std::uint16_t code = status & kStatusCodeMask;
  return code == kStatusMethodUnsupported || code == kStatusAttributeUnsupported
             ? Outcome::kUnsupported
             : Outcome::kRejected;
}

bool may_pass(Outcome outcome) {
  return outcome == Outcome::kTimeout || outcome == Outcome::kBusy ||
         outcome == Outcome::kSendFailed;
}

}  // namespace

Pipeline::Exchange::Exchange(Pipeline& pipeline, Lid lid, const Mad& request, Priority priority,
                             Retry retry)
    : pipeline_(pipeline),
      mad_(request),
      lid_(lid),
      priority_(priority),
      retries_left_(retry == Retry::kYes && request.method() == Method::kGet
                        ? pipeline.options_.retries
                        : 0) {}

Pipeline::Exchange::~Exchange() {
  if (waiter_) pipeline_.withdraw(*this);
}

void Pipeline::Exchange::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  pipeline_.enqueue(*this);
}

Pipeline::Sleep::~Sleep() {
  if (waiter_) std::erase(pipeline_.sleepers_, this);
}

void Pipeline::Sleep::await_suspend(std::coroutine_handle<> waiter) {
  waiter_ = waiter;
  auto& sleepers = pipeline_.sleepers_;
  sleepers.insert(std::ranges::upper_bound(sleepers, until_, {}, &Sleep::until_), this);
}

Pipeline::Pipeline(Transport& transport, const PipelineOptions& options)
    : transport_(transport), options_(options) {}

std::optional<std::string> Pipeline::open() {
  if (open_) return std::nullopt;
  std::optional<std::string> problem = transport_.open();
  open_ = !problem;
  return problem;
}

void Pipeline::close() {
  if (!open_) return;
  open_ = false;
  transport_.close();
  for (ClassQueue& of_class : classes_) {
    of_class.redirects.clear();
    while (!of_class.flights.empty())
      land(of_class, leave_window(of_class, 0), Outcome::kDeviceLost);
    for (const Flight& flight : std::exchange(of_class.overdue, {})) {
      land(of_class, flight, Outcome::kDeviceLost);
    }
    for (auto& queue : of_class.waiting) {
      for (Exchange* exchange : std::exchange(queue, {})) enqueue(*exchange);
    }
  }
}

void Pipeline::enqueue(Exchange& exchange) {
  auto& waiting = queue_of(exchange.mad_).waiting;
  if (!open_) {
    exchange.outcome_ = Outcome::kDeviceLost;
    finished_.push_back(&exchange);
  } else if (exchange.mad_.method() == Method::kSet) {
    waiting[kSetQueue].push_back(&exchange);
  } else {
    waiting[static_cast<std::size_t>(exchange.priority_)].push_back(&exchange);
  }
}

void Pipeline::withdraw(const Exchange& exchange) {
  std::erase(finished_, &exchange);
  for (ClassQueue& of_class : classes_) {
    for (auto& queue : of_class.waiting) std::erase(queue, &exchange);
    for (auto* flights : {&of_class.flights, &of_class.overdue}) {
      for (Flight& flight : *flights) {
        if (flight.exchange == &exchange) flight.exchange = nullptr;
      }
    }
  }
}

// Returns when to try again, if anything waits for a time rather than for a reply.
Instant Pipeline::dispatch(Instant now) {
  Instant wake = Instant::max();
  const auto launch_from = [&](std::size_t queue) {
    return std::ranges::any_of(classes_, [&](ClassQueue& of_class) {
      return !of_class.waiting[queue].empty() && launch_next(of_class, queue, now, wake);
    });
  };
  while (std::ranges::any_of(order_of_turn(turn_), launch_from)) ++turn_;
  return wake;
}

bool Pipeline::launch_next(ClassQueue& of_class, std::size_t queue, Instant now, Instant& wake) {
  const int window = &of_class == &classes_[kSubnetClass] ? options_.smp_window : options_.window;
  const bool is_background = queue == static_cast<std::size_t>(Priority::kBackground);
  if (std::ssize(of_class.flights) >= window) return false;
  if (is_background && of_class.background_flights >= std::max(1, window / 2)) return false;
  if (queue != kSetQueue && pacer_.next_turn() > now) {
    wake = std::min(wake, pacer_.next_turn());
    return false;
  }
  auto& waiting = of_class.waiting[queue];
  const auto next = std::ranges::find_if(waiting, [&](const Exchange* exchange) {
    if (exchange->not_before_ > now) {
      wake = std::min(wake, exchange->not_before_);
      return false;
    }
    // Background work leaves a place free. At a slow agent, a second request would only time out.
    const Destination& to = of_class.destinations[exchange->lid_];
    const int places =
        is_background || to.pace == Pace::kSlow ? 1 : options_.window_per_destination;
    return exchange->lid_ == kPermissiveLid || to.flights < places;
  });
  if (next == waiting.end()) return false;
  Exchange& exchange = **next;
  waiting.erase(next);
  launch(of_class, exchange, now);
  return true;
}

// The kernel drops a reply that comes after the timeout, so every request gets the full one once:
// first if its agent may be slow, and otherwise last.
Duration Pipeline::timeout_for(Exchange& exchange, Pace pace) const {
  const bool first = pace == Pace::kUnknown && exchange.lid_ != kPermissiveLid;
  if (pace == Pace::kSlow ||
      (!exchange.had_full_timeout_ && (first || exchange.retries_left_ <= 0))) {
    exchange.had_full_timeout_ = true;
    return options_.timeout;
  }
  return std::min(options_.timeout, kQuickTimeout);
}

// After this, a request is either lost or inside a slow agent, and so no load on the fabric.
Duration Pipeline::place_held_for() const {
  return std::min(options_.timeout, kQuickTimeout) * kDeadlineInTimeouts;
}

void Pipeline::launch(ClassQueue& of_class, Exchange& exchange, Instant now) {
  Mad& mad = exchange.mad_;
  const MadClass& mad_class = kMadClasses[mad.mad_class()];
  Address to{exchange.lid_, static_cast<std::uint32_t>(mad_class.queue_pair)};
  if (mad_class.carries_m_key) mad.set_m_key(options_.m_key);
  if (const auto redirect = of_class.redirects.find(to.lid); redirect != of_class.redirects.end()) {
    to = redirect->second;
  }
  // Each attempt has its own ID, so a late reply is never taken for a fresh one.
  const std::uint32_t transaction = next_transaction_++;
  mad.set_transaction(transaction);
  if (options_.max_per_second > 0) pacer_.spend(now, 1, options_.max_per_second);
  Destination& destination = of_class.destinations[exchange.lid_];
  const Duration timeout = timeout_for(exchange, destination.pace);
  const Sent sent = transport_.send(to, mad, timeout);
  if (sent != Sent::kYes) {
    finish_attempt(exchange, sent == Sent::kFailed ? Outcome::kSendFailed : Outcome::kDeviceLost);
    if (sent == Sent::kDeviceLost) close();
    return;
  }
  ++counts_of(mad).sent;
  of_class.flights.push_back(
      {transaction, &exchange, now, timeout, exchange.lid_, exchange.priority_});
  ++destination.flights;
  if (exchange.priority_ == Priority::kBackground) ++of_class.background_flights;
}

Pipeline::Flight Pipeline::leave_window(ClassQueue& of_class, std::size_t index) {
  const Flight flight = of_class.flights[index];
  of_class.flights.erase(of_class.flights.begin() + static_cast<std::ptrdiff_t>(index));
  if (flight.priority == Priority::kBackground) --of_class.background_flights;
  return flight;
}

// For a flight that got no reply.
void Pipeline::land(ClassQueue& of_class, const Flight& flight, Outcome outcome) {
  Destination& destination = of_class.destinations[flight.lid];
  --destination.flights;
  if (flight.timeout == options_.timeout) destination.pace = Pace::kUnknown;
  if (flight.exchange != nullptr) finish_attempt(*flight.exchange, outcome);
}

void Pipeline::on_received(const Mad& mad, Received kind) {
  if (mad.mad_class() == kMadClasses.size()) return;
  ClassQueue& of_class = queue_of(mad);
  const auto find_in = [&](auto& flights) {
    return std::ranges::find(flights, mad.transaction(), &Flight::transaction);
  };
  Flight flight{};
  if (const auto found = find_in(of_class.flights); found != of_class.flights.end()) {
    flight = leave_window(of_class, static_cast<std::size_t>(found - of_class.flights.begin()));
  } else if (const auto late = find_in(of_class.overdue); late != of_class.overdue.end()) {
    flight = *late;
    of_class.overdue.erase(late);
  } else {
    if (kind == Received::kReply) ++stats_.unmatched_replies;
    return;
  }
  if (kind == Received::kTimeout) return land(of_class, flight, Outcome::kTimeout);

  Destination& destination = of_class.destinations[flight.lid];
  --destination.flights;
  if (flight.lid != kPermissiveLid) {
    destination.pace = now() - flight.sent > kQuickTimeout / 2 ? Pace::kSlow : Pace::kQuick;
  }
  if (flight.exchange != nullptr) on_reply(*flight.exchange, mad);
}

void Pipeline::on_reply(Exchange& exchange, const Mad& reply) {
  if (reply.method() != Method::kResponse ||
      (reply.status() == 0 && reply.attribute() != exchange.mad_.attribute())) {
    finish_attempt(exchange, Outcome::kMalformed);
  } else if (!reply.is_subnet() && (reply.status() & kStatusRedirect) != 0) {
    on_redirect(exchange, reply);
  } else {
    if (reply.status() == 0) exchange.mad_ = reply;
    finish_attempt(exchange, outcome_of_status(reply.status()));
  }
}

void Pipeline::on_redirect(Exchange& exchange, const Mad& reply) {
  Address to{static_cast<Lid>(reply.get(kRedirectLid)),
             static_cast<std::uint32_t>(reply.get(kRedirectQueuePair)),
             static_cast<std::uint8_t>(reply.get(kRedirectServiceLevel))};
  if (const auto p_key = static_cast<std::uint16_t>(reply.get(kRedirectPKey)); p_key != 0) {
    to.p_key = p_key;
  }
  // LID 0 asks for GID routing, which no other tool follows either.
  if (!is_unicast(to.lid) || to.queue_pair == 0 || ++exchange.redirects_ > kMostRedirects) {
    finish_attempt(exchange, Outcome::kBadRedirect);
    return;
  }
  queue_of(reply).redirects[exchange.lid_] = to;
  enqueue(exchange);
}

void Pipeline::finish_attempt(Exchange& exchange, Outcome outcome) {
  ++counts_of(exchange.mad_).outcomes[static_cast<std::size_t>(outcome)];
  if (outcome != Outcome::kOk && outcome != Outcome::kBusy) {
    queue_of(exchange.mad_).redirects.erase(exchange.lid_);
  }
  if (may_pass(outcome) && exchange.retries_left_-- > 0) {
    if (outcome != Outcome::kTimeout) exchange.not_before_ = now() + kBusyPause;
    enqueue(exchange);
    return;
  }
  exchange.outcome_ = outcome;
  finished_.push_back(&exchange);
}

void Pipeline::expire_flights(Instant now) {
  for (ClassQueue& of_class : classes_) {
    while (!of_class.flights.empty() && of_class.flights.front().sent + place_held_for() <= now) {
      of_class.overdue.push_back(leave_window(of_class, 0));
    }
    std::erase_if(of_class.overdue, [&](const Flight& flight) {
      const bool lost = flight.sent + flight.timeout * kDeadlineInTimeouts <= now;
      if (lost) land(of_class, flight, Outcome::kTimeout);
      return lost;
    });
  }
}

// Resumes one waiter, so that its next request takes the place that its last one left.
bool Pipeline::resume_ready(Instant now) {
  std::coroutine_handle<> waiter;
  if (!finished_.empty()) {
    waiter = std::exchange(finished_.front()->waiter_, {});
    finished_.pop_front();
  } else {
    const auto woken = std::ranges::find_if(sleepers_, [&](const Sleep* sleep) {
      return sleep->until_ <= now || sleep->await_ready();
    });
    if (woken == sleepers_.end()) return false;
    waiter = std::exchange((*woken)->waiter_, {});
    sleepers_.erase(woken);
  }
  waiter.resume();
  return true;
}

void Pipeline::run_once(Instant limit) {
  const Instant start = now();
  Instant wake = std::min(limit, dispatch(start));
  if (resume_ready(start)) return;

  if (!sleepers_.empty()) wake = std::min(wake, sleepers_.front()->until_);
  for (const ClassQueue& of_class : classes_) {
    if (!of_class.flights.empty())
      wake = std::min(wake, of_class.flights.front().sent + place_held_for());
    for (const Flight& flight : of_class.overdue) {
      wake = std::min(wake, flight.sent + flight.timeout * kDeadlineInTimeouts);
    }
  }
  Mad mad;
  const Received received = transport_.receive(mad, wake);
  if (received == Received::kDeviceLost) {
    close();
  } else if (received != Received::kNothing) {
    on_received(mad, received);
  }
  // Replies that are already here count, however long this thread was held up.
  const bool drained = received == Received::kNothing;
  expire_flights(drained ? now() : start - options_.timeout * kDeadlineInTimeouts);
  resume_ready(start);
}

}  // namespace ibfabric
