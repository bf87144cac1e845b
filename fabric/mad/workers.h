#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "fabric/mad/task.h"

namespace ibfabric {

using Job = std::function<Task<>(std::size_t index)>;

namespace task_detail {

inline Task<> take_jobs(std::size_t& next, std::size_t count, const Job& job) {
  while (next < count) {
    const std::size_t index = next++;
    co_await job(index);
  }
}

}  // namespace task_detail

// Runs jobs 0 to `count` - 1 in order, with at most `workers` under way at once.
inline Task<> run_jobs(std::size_t count, std::size_t workers, const Job& job) {
  std::size_t next = 0;
  std::vector<Task<>> running;
  running.reserve(workers);
  while (running.size() < workers && next < count) {
    running.push_back(task_detail::take_jobs(next, count, job));
  }
  for (Task<>& worker : running) co_await worker;
}

}  // namespace ibfabric
