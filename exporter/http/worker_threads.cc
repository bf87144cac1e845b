#include "exporter/http/worker_threads.h"

#include <system_error>
#include <utility>

namespace ibfabric {

bool WorkerThreads::add(std::function<void()> job) {
  threads_.remove_if([](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  const std::scoped_lock lock(mutex_);
  if (jobs_.size() >= most_waiting_) return false;
  if (working_ < most_threads_) {
    try {
      threads_.push_back(std::async(std::launch::async, &WorkerThreads::work, this));
      ++working_;
    } catch (const std::system_error&) {
      if (working_ == 0) return false;
    }
  }
  jobs_.push_back(std::move(job));
  return true;
}

void WorkerThreads::work() {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty()) {
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
  --working_;
}

}  // namespace ibfabric
