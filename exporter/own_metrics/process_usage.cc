#include "exporter/own_metrics/process_usage.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

namespace ibfabric {
namespace {

// Taken as the program is loaded. /proc/stat, which has the boot time, may be hidden from a
// service.
const UnixMillis kProcessStart = system_time();

std::uint64_t count_entries(const std::filesystem::path& directory) {
  std::uint64_t count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(directory, error); entry != end(entry);
       entry.increment(error)) {
    ++count;
  }
  return count;
}

}  // namespace

std::optional<ProcessUsage> read_process_usage() {
  std::uint64_t virtual_pages = 0;
  std::uint64_t resident_pages = 0;
  rlimit files{};
  if (!(std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages) ||
      ::getrlimit(RLIMIT_NOFILE, &files) != 0) {
    return std::nullopt;
  }
  const auto page_size = static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  return ProcessUsage{.cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
                      .resident_bytes = resident_pages * page_size,
                      .virtual_bytes = virtual_pages * page_size,
                      .threads = count_entries("/proc/self/task"),
                      .open_files = count_entries("/proc/self/fd"),
                      .max_open_files = files.rlim_cur,
                      .start_time = kProcessStart};
}

}  // namespace ibfabric
