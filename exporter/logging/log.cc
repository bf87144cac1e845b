#include "exporter/logging/log.h"

#include <fmt/chrono.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>
#include <utility>

namespace ibfabric {
namespace {

constexpr std::size_t kLargestBacklog = 1 << 20;

struct ProcessLog {
  std::atomic<LogLevel> level = LogLevel::kInfo;
  std::atomic<LogFormat> format = LogFormat::kLogfmt;
  std::mutex mutex;  // For the rest.
  std::condition_variable changed;
  bool has_thread = false;
  bool is_writing = false;
  std::string backlog;
  std::uint64_t dropped = 0;
};

// Never destroyed, as a thread may log while the process exits.
ProcessLog& process_log() {
  static auto* const log = new ProcessLog;
  return *log;
}

// Line by line, so that other writers to the same pipe cannot cut in.
void write_standard_error(std::string_view text) {
  while (!text.empty()) {
    const std::size_t line = std::min(text.find('\n'), text.size() - 1) + 1;
    if (const ssize_t written = ::write(STDERR_FILENO, text.data(), line); written >= 0) {
      text.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN || errno == EINTR) {
      pollfd room{.fd = STDERR_FILENO, .events = POLLOUT};
      ::poll(&room, 1, -1);
    } else {
      return;
    }
  }
}

void send_to_log(std::string_view text) {
  ProcessLog& log = process_log();
  const std::scoped_lock lock(log.mutex);
  if (!log.has_thread) return write_standard_error(text);
  if (log.backlog.size() < kLargestBacklog) {
    log.backlog += text;
  } else {
    ++log.dropped;
  }
  log.changed.notify_all();
}

[[noreturn]] void write_backlog(ProcessLog& log) {
  for (std::unique_lock lock(log.mutex);; lock.lock()) {
    log.is_writing = false;
    log.changed.notify_all();
    log.changed.wait(lock, [&] { return !log.backlog.empty(); });
    log.is_writing = true;
    const std::string text = std::exchange(log.backlog, {});
    const std::uint64_t dropped = std::exchange(log.dropped, 0);
    lock.unlock();
    write_standard_error(text);
    if (dropped == 0) continue;
    write_standard_error(format_log_line(log.format, system_time(), LogLevel::kError,
                                         "standard error was blocked, so log lines were dropped",
                                         {{"lines", dropped}}) +
                         '\n');
  }
}

// Both formats quote as JSON does. Pure ASCII leaves no way to steer a terminal.
std::string log_value(LogFormat format, std::string_view text) {
  const auto is_plain = [](char c) {
    return c > ' ' && c <= '~' && c != '"' && c != '=' && c != '\\';
  };
  if (format == LogFormat::kLogfmt && !text.empty() && std::ranges::all_of(text, is_plain)) {
    return std::string(text);
  }
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}
std::string log_value(LogFormat /*format*/, std::uint64_t number) { return std::to_string(number); }
std::string log_value(LogFormat /*format*/, double number) { return fmt::format("{:.6g}", number); }

}  // namespace

std::string format_time(UnixMillis time) {
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(time / 1000), time % 1000);
}

std::string format_log_line(LogFormat format, UnixMillis time, LogLevel level,
                            std::string_view message, const LogFields& fields) {
  const bool json = format == LogFormat::kJson;
  std::string line;
  const auto add = [&](const LogField& field) {
    if (!line.empty()) line += json ? ',' : ' ';
    line += json ? fmt::format("\"{}\":", field.name) : fmt::format("{}=", field.name);
    line += std::visit([&](auto value) { return log_value(format, value); }, field.value);
  };
  add({"time", format_time(time)});
  add({"level", kLogLevelNames[static_cast<std::size_t>(level)]});
  add({"msg", message});
  std::ranges::for_each(fields, add);
  return json ? '{' + line + '}' : line;
}

void configure_log(LogLevel level, LogFormat format) {
  process_log().level = level;
  process_log().format = format;
}

void write_log(LogLevel level, std::string_view message, const LogFields& fields) {
  const ProcessLog& log = process_log();
  if (level < log.level) return;
  send_to_log(format_log_line(log.format, system_time(), level, message, fields) + '\n');
}

void start_log_thread() {
  ProcessLog& log = process_log();
  const std::scoped_lock lock(log.mutex);
  std::thread(write_backlog, std::ref(log)).detach();
  log.has_thread = true;
  // libibumad prints its warnings on this stream, from the sweeper's thread.
  const auto forward = [](void* /*cookie*/, const char* text, std::size_t size) {
    send_to_log({text, size});
    flush_log(std::chrono::milliseconds(20));  // These may be the last words before abort().
    return static_cast<ssize_t>(size);
  };
  if (FILE* stream = ::fopencookie(nullptr, "w", {.write = forward})) {
    ::setlinebuf(stream);
    stderr = stream;
  }
}

void flush_log(Duration patience) {
  ProcessLog& log = process_log();
  std::unique_lock lock(log.mutex);
  log.changed.wait_for(lock, patience, [&] { return log.backlog.empty() && !log.is_writing; });
}

void log_fatal_error(std::string_view problem) {
  if (process_log().format == LogFormat::kJson) {
    write_log(LogLevel::kError, "cannot go on", {{"problem", problem}});
  } else {
    send_to_log(fmt::format("ibfabric_exporter: {}\n", problem));
  }
  flush_log(std::chrono::minutes(1));
}

void ProblemLog::update(std::string_view problem) {
  if (problem == problem_) return;
  problem_ = problem;
  if (problem.empty()) {
    write_log(LogLevel::kInfo, recovery_);
  } else {
    write_log(level_, failure_, {{"problem", problem}});
  }
}

}  // namespace ibfabric
