#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fabric/clock.h"

namespace ibfabric {

enum class LogLevel : std::uint8_t { kDebug, kInfo, kWarn, kError };
inline constexpr std::array<std::string_view, 4> kLogLevelNames = {"debug", "info", "warn",
                                                                   "error"};
enum class LogFormat : std::uint8_t { kLogfmt, kJson };

struct LogField {
  std::string_view name;
  // Text may be any bytes: it is repaired, quoted and kept on one line.
  std::variant<std::string_view, std::uint64_t, double> value;
};
using LogFields = std::vector<LogField>;

// These may be called from any thread. Lines go to standard error.
void configure_log(LogLevel level, LogFormat format);
void write_log(LogLevel level, std::string_view message, const LogFields& fields = {});
// From now on a thread of its own writes the log, so a blocked standard error holds up no other.
// Lines beyond a backlog of 1 MiB are then dropped, and their number is logged later.
void start_log_thread();
// Waits until that thread has written every line, or for `patience`.
void flush_log(Duration patience);
// A plain sentence for whoever typed the command, or a log line where logs are JSON.
void log_fatal_error(std::string_view problem);

// "2025-03-01T12:00:00.250Z"
std::string format_time(UnixMillis time);
std::string format_log_line(LogFormat format, UnixMillis time, LogLevel level,
                            std::string_view message, const LogFields& fields);

// A condition that is checked again and again, and logged only when it changes. One thread owns it.
class ProblemLog {
 public:
  ProblemLog(std::string failure, std::string recovery, LogLevel level = LogLevel::kWarn)
      : failure_(std::move(failure)), recovery_(std::move(recovery)), level_(level) {}

  // An empty problem means that all is well.
  void update(std::string_view problem);

 private:
  std::string failure_;
  std::string recovery_;
  LogLevel level_;
  std::string problem_;
};

}  // namespace ibfabric
