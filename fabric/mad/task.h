#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace ibfabric {

namespace task_detail {

template <class T>
struct Result {
  void return_value(T returned) { value = std::move(returned); }
  T take() { return std::move(value); }
  T value{};
};

template <>
struct Result<void> {
  void return_void() {}
  void take() {}
};

}  // namespace task_detail

// A conversation with the fabric, written as a coroutine. It runs from the call up to its first
// wait, and Pipeline::run_once resumes it. Destroying it cancels whatever it waits for, so a task
// must not outlive the pipeline or its reference arguments. All tasks share one thread.
//
// GCC 12 miscompiles co_await inside conditions and among temporaries with destructors: give
// each co_await a statement of its own.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : task_detail::Result<T> {
    struct ResumeWaiter : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        return self.promise().waiter;
      }
    };

    Task get_return_object() {
      return Task(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() { return {}; }
    ResumeWaiter final_suspend() noexcept { return {}; }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> waiter = std::noop_coroutine();
  };

  Task() = default;
  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return !handle_ || handle_.done(); }
  T result() { return handle_.promise().take(); }

  bool await_ready() const { return done(); }
  void await_suspend(std::coroutine_handle<> waiter) { handle_.promise().waiter = waiter; }
  T await_resume() { return result(); }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace ibfabric
