#pragma once

#include <deque>
#include <functional>
#include <future>
#include <list>
#include <mutex>

namespace ibfabric {

// Runs jobs on threads that exist only while there is work. Its destruction waits for them.
class WorkerThreads {
 public:
  WorkerThreads(std::size_t most_threads, std::size_t most_waiting)
      : most_threads_(most_threads), most_waiting_(most_waiting) {}

  // From one thread. The job must not throw. False when it was dropped, because too many are
  // waiting or the system gives no thread.
  bool add(std::function<void()> job);

 private:
  void work();

  const std::size_t most_threads_;
  const std::size_t most_waiting_;
  std::mutex mutex_;
  std::deque<std::function<void()>> jobs_;
  std::size_t working_ = 0;
  std::list<std::future<void>> threads_;  // Last, so that they end before the rest goes.
};

}  // namespace ibfabric
