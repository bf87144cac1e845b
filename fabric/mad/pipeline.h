#pragma once

#include <array>
#include <coroutine>
#include <cstdint>
#include <deque>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "fabric/mad/pacer.h"
#include "fabric/mad/task.h"
#include "fabric/mad/transport.h"

namespace ibfabric {

// Most agents answer within a millisecond, so all attempts but one give up after this long.
inline constexpr Duration kQuickTimeout = std::chrono::milliseconds(200);

struct PipelineOptions {
  int window = 64;
  int smp_window = 4;
  int window_per_destination = 2;
  int max_per_second = 0;  // No cap at 0.
  Duration timeout = std::chrono::milliseconds(1200);
  int retries = 2;
  std::uint64_t m_key = 0;
};

enum class Outcome : std::uint8_t {
  kOk,
  kTimeout,
  kBusy,
  kUnsupported,
  kRejected,
  kBadRedirect,
  kMalformed,
  kSendFailed,
  kDeviceLost,
};
inline constexpr std::array<std::string_view, 9> kOutcomeNames = {
    "ok",           "timeout",   "busy",        "unsupported", "rejected",
    "bad_redirect", "malformed", "send_failed", "device_lost"};

// The priorities take turns, so that none can starve another. Background requests get one turn in
// eight, and fill at most half of a window.
enum class Priority : std::uint8_t { kUrgent, kSweep, kBackground };
enum class Retry : bool { kNo, kYes };

struct Reply {
  Outcome outcome = Outcome::kOk;
  Mad mad;  // Meaningful only when ok().

  bool ok() const { return outcome == Outcome::kOk; }
};

struct MadCounts {
  std::uint64_t sent = 0;
  // Attempts that ended so, whether or not a later one succeeded.
  std::array<std::uint64_t, kOutcomeNames.size()> outcomes{};
};

struct PipelineStats {
  std::array<MadCounts, kMadClasses.size()> by_class;
  std::uint64_t unmatched_replies = 0;
};

// The event loop of every Task: bounds the requests in flight and completes each exactly once.
class Pipeline {
 public:
  // Awaitable. It lives in the waiting coroutine and withdraws itself when that is destroyed.
  class [[nodiscard]] Exchange {
   public:
    Exchange(Pipeline& pipeline, Lid lid, const Mad& request, Priority priority, Retry retry);
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange();

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> waiter);
    Reply await_resume() const { return {outcome_, mad_}; }

   private:
    friend Pipeline;

    Pipeline& pipeline_;
    Mad mad_;  // The request, then the reply.
    Lid lid_;
    Priority priority_;
    Outcome outcome_ = Outcome::kOk;
    int retries_left_;
    int redirects_ = 0;
    bool had_full_timeout_ = false;
    Instant not_before_{};
    std::coroutine_handle<> waiter_;
  };

  class [[nodiscard]] Sleep {
   public:
    Sleep(Pipeline& pipeline, Instant until, std::function<bool()> condition = nullptr)
        : pipeline_(pipeline), until_(until), condition_(std::move(condition)) {}
    Sleep(const Sleep&) = delete;
    Sleep& operator=(const Sleep&) = delete;
    ~Sleep();

    bool await_ready() const { return condition_ && condition_(); }
    void await_suspend(std::coroutine_handle<> waiter);
    void await_resume() const {}

   private:
    friend Pipeline;

    Pipeline& pipeline_;
    Instant until_;
    std::function<bool()> condition_;
    std::coroutine_handle<> waiter_;
  };

  Pipeline(Transport& transport, const PipelineOptions& options);

  // Directed-route requests go to kPermissiveLid. A Set is never sent twice.
  Exchange request(Lid lid, const Mad& mad, Priority priority, Retry retry = Retry::kYes) {
    return {*this, lid, mad, priority, retry};
  }
  Sleep sleep_until(Instant until) { return {*this, until}; }
  Sleep sleep_for(Duration duration) { return {*this, now() + duration}; }
  // Ends as soon as the condition holds, and at `deadline` if it never does.
  template <class Condition>
  Sleep wait_for(const Condition& condition, Instant deadline = Instant::max()) {
    return {*this, deadline, std::cref(condition)};
  }

  // Sends what it may, then handles one reply or timer, waiting until `limit` at the latest.
  void run_once(Instant limit);

  template <class T>
  T run(Task<T> task) {
    while (!task.done()) run_once(now() + std::chrono::seconds(1));
    return task.result();
  }

  // Requests fail with kDeviceLost until this succeeds, and again after the device vanishes.
  // Returns the transport's problem.
  std::optional<std::string> open();
  void close();
  bool is_open() const { return open_; }

  Instant now() const { return transport_.now(); }
  UnixMillis wall_time() const { return transport_.wall_time(); }
  const PipelineOptions& options() const { return options_; }
  void set_options(const PipelineOptions& options) { options_ = options; }
  const PipelineStats& stats() const { return stats_; }
  // Performance requests that have given up their place in the window, but may yet be answered.
  std::size_t overdue() const { return classes_[kPerformanceClass].overdue.size(); }

  // A redirect belongs to a device, so it is void once the LID may have moved.
  void forget_redirect(Lid lid) {
    for (ClassQueue& of_class : classes_) of_class.redirects.erase(lid);
  }

 private:
  // How quickly a destination last answered, which decides how long each attempt waits.
  enum class Pace : std::uint8_t { kUnknown, kQuick, kSlow };

  struct Destination {
    std::uint8_t flights = 0;
    Pace pace = Pace::kUnknown;
  };

  struct Flight {
    std::uint32_t transaction;
    Exchange* exchange;  // Null once withdrawn; the request still takes its place in the window.
    Instant sent;
    Duration timeout;
    Lid lid;
    Priority priority;
  };

  // The requests of one class.
  struct ClassQueue {
    std::array<std::deque<Exchange*>, 4> waiting;  // By priority, and then the Sets.
    std::vector<Flight> flights;                   // Oldest first.
    std::vector<Flight> overdue;
    int background_flights = 0;
    std::unordered_map<Lid, Address> redirects;
    std::vector<Destination> destinations = std::vector<Destination>(1 << 16);
  };

  ClassQueue& queue_of(const Mad& mad) { return classes_.at(mad.mad_class()); }
  MadCounts& counts_of(const Mad& mad) { return stats_.by_class.at(mad.mad_class()); }
  void enqueue(Exchange& exchange);
  void withdraw(const Exchange& exchange);
  Instant dispatch(Instant now);
  bool launch_next(ClassQueue& of_class, std::size_t queue, Instant now, Instant& wake);
  void launch(ClassQueue& of_class, Exchange& exchange, Instant now);
  Duration timeout_for(Exchange& exchange, Pace pace) const;
  Duration place_held_for() const;
  static Flight leave_window(ClassQueue& of_class, std::size_t index);
  void land(ClassQueue& of_class, const Flight& flight, Outcome outcome);
  void on_received(const Mad& mad, Received kind);
  void on_reply(Exchange& exchange, const Mad& reply);
  void on_redirect(Exchange& exchange, const Mad& reply);
  void finish_attempt(Exchange& exchange, Outcome outcome);
  void expire_flights(Instant now);
  bool resume_ready(Instant now);

  Transport& transport_;
  PipelineOptions options_;
  PipelineStats stats_;
  bool open_ = false;
  std::array<ClassQueue, kMadClasses.size()> classes_;
  std::deque<Exchange*> finished_;
  std::vector<Sleep*> sleepers_;
  std::uint32_t next_transaction_ = 1;
  Pacer pacer_;
  unsigned turn_ = 0;
};

}  // namespace ibfabric
