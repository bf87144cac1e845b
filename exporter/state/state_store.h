#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "exporter/files/files.h"
#include "exporter/log.h"

namespace ibfabric {

// Why a state file was not resumed from.
enum class StateLoss : std::uint8_t { kDamaged, kStale };
inline constexpr std::array<std::string_view, 2> kStateLossNames = {"damaged", "stale"};

struct StateStatus {
  std::string store;
  bool writable = false;
  std::uint64_t bytes = 0;  // Of the last save.
  std::array<std::uint64_t, kStateLossNames.size()> discarded{};
};

// One producer's state file. Its rule: no file is resumed from whose totals may be lower than
// those already served. One thread at a time may load or save; any may ask for the status.
class StateStore {
 public:
  // Throws InputError if the payload cannot be used.
  using Restore = std::function<void(std::string_view payload)>;

  // For how long after its last save the file of an exporter that did not stop cleanly is resumed
  // from. If it can be neither replaced nor removed, newer totals are withheld for as long.
  static constexpr UnixMillis kLease = to_millis(std::chrono::minutes(30));

  StateStore(const std::filesystem::path& directory, const std::string& name,
             std::function<UnixMillis()> clock = system_time);
  // A clean stop: the file no longer expires, if it is up to date.
  ~StateStore();

  // Takes the lock, and calls `restore` if there is state to resume from. Throws InputError when
  // another process holds the lock or a newer exporter wrote the file. Other problems are only
  // reported.
  void load(const Restore& restore);

  // An empty payload stands for the last one again. Problems are only reported. Returns whether
  // its totals may be served: they are saved, or no older ones can be resumed from.
  bool save(std::string payload);

  StateStatus status() const;

 private:
  bool holds_lock() const;
  void lock();
  void resume(const Restore& restore);
  std::string_view payload_of(std::string_view bytes) const;
  void set_aside(std::string_view problem);
  void write_file();
  void withdraw();
  void write_lease(UnixMillis expiry, std::string_view next_header);
  std::string read_lease();
  void count(StateLoss loss);
  void report(std::string_view problem);

  std::filesystem::path file_;
  std::filesystem::path lock_file_;
  FileDescriptor lock_;
  bool owns_file_ = false;  // It is locked, and whatever was there before has been dealt with.
  bool last_save_failed_ = false;
  bool file_may_exist_ = true;
  std::string header_;                     // Of the file, if it is up to date.
  UnixMillis expiry_ = kLatestUnixMillis;  // The latest that the lock file may hold.
  std::function<UnixMillis()> clock_;
  std::string unsaved_;
  ProblemLog problem_log_;
  ProblemLog withheld_log_{"totals are withheld until the state file expires or can be written",
                           "totals are served again", LogLevel::kError};
  mutable std::mutex mutex_;
  StateStatus status_;
};

}  // namespace ibfabric
