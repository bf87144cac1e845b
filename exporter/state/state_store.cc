#include "exporter/state/state_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include "exporter/state/state_envelope.h"
#include "exporter/state/version_1.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::uintmax_t kLargestStateFile = std::uintmax_t{1} << 30;

// This process must leave the file alone.
class StateRefused : public InputError {
 public:
  using InputError::InputError;
};

std::string read_state_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw InputError("it cannot be read: " + error.message());
  if (size > kLargestStateFile) throw InputError("it is over the limit of 1 GiB");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw InputError("it cannot be read: " + std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace

StateStore::StateStore(const std::filesystem::path& directory, const std::string& name,
                       std::function<UnixMillis()> clock)
    : file_(directory / (name + ".state")),
      lock_file_(directory / (name + ".lock")),
      clock_(std::move(clock)),
      problem_log_(
          "totals cannot be saved, and will start from 0 after a restart; make state.directory "
          "writable, or name another",
          fmt::format("{} is being saved again", file_.string())),
      status_{.store = name} {}

StateStore::~StateStore() {
  try {
    if (!header_.empty() && holds_lock()) write_lease(kLatestUnixMillis, header_);
  } catch (const std::exception& error) {
    write_log(LogLevel::kWarn, "the state file will expire", {{"problem", error.what()}});
  }
}

void StateStore::load(const Restore& restore) {
  file_may_exist_ = ::access(file_.c_str(), F_OK) == 0 ||
                    (errno != ENOENT && errno != ENOTDIR && errno != EACCES);
  read_lease();
  try {
    lock();
    // Saves that failed here in the past could not have removed the file, so it may be stale.
    if (::faccessat(AT_FDCWD, file_.parent_path().c_str(), W_OK, AT_EACCESS) != 0) {
      throw_errno("write", file_);
    }
    resume(restore);
    report({});
  } catch (const std::system_error& error) {
    const bool exists = ::access(file_.c_str(), F_OK) == 0;
    // Serving from 0 beside a file that cannot be withdrawn would make its owner's totals jump.
    if (exists && !holds_lock() && error.code() == std::errc::permission_denied) {
      throw StateRefused(fmt::format(
          "{} belongs to another user; run as that user, or give another --state.directory",
          file_.string()));
    }
    report(error.what());
    if (exists) {
      count(StateLoss::kStale);
      write_log(LogLevel::kWarn, "not resuming from a state file that cannot be kept up to date",
                {{"file", file_.native()}});
      withdraw();
    }
  }
}

bool StateStore::save(std::string payload) {
  if (!payload.empty()) unsaved_ = std::move(payload);
  try {
    if (unsaved_.empty()) {
      if (!header_.empty()) write_lease(clock_() + kLease, header_);
    } else {
      write_file();
    }
  } catch (const std::runtime_error& error) {
    report(error.what());
    if (!unsaved_.empty()) withdraw();
  }
  const bool may_serve =
      unsaved_.empty() || !header_.empty() || !file_may_exist_ || clock_() > expiry_;
  withheld_log_.update(may_serve ? "" : file_.string() + " can be neither replaced nor removed");
  return may_serve;
}

void StateStore::write_file() {
  const bool follows_failure = std::exchange(last_save_failed_, true);
  if (!owns_file_ || !holds_lock()) {
    lock();
    resume([](std::string_view /*overtaken*/) {});
    header_.clear();
  }
  const std::string header = state_header({kStateVersion, unsaved_});
  AtomicFile file(file_, file_.string() + ".new");
  file.write(header);
  file.write(unsaved_);
  write_lease(clock_() + kLease, header);
  file_may_exist_ = true;
  file.commit();
  header_ = header;
  last_save_failed_ = false;
  // A disk with room for one copy takes every other save, as each failure removes the old file.
  if (follows_failure) return;
  report({});
  const std::scoped_lock lock(mutex_);
  status_.bytes = header.size() + std::exchange(unsaved_, {}).size();
}

// The lock file names the state files that may be resumed from, and until when. There are two, as
// a crash may come before or after the next one is in place. Its length never changes.
void StateStore::write_lease(UnixMillis expiry, std::string_view next_header) {
  expiry_ = std::max(expiry_, expiry);  // A write that fails may still reach the disk.
  const std::string lease = fmt::format("{:<20}", expiry) + std::string(next_header) +
                            std::string(header_.empty() ? next_header : header_);
  if (::lseek(lock_.get(), 0, SEEK_SET) != 0) throw_errno("write", lock_file_);
  write_all(lock_.get(), lease, lock_file_);
  if (::fdatasync(lock_.get()) != 0) throw_errno("write", lock_file_);
  expiry_ = expiry;
}

// Returns the headers in it. Without a lease, any state file is good for ever.
std::string StateStore::read_lease() {
  std::ifstream lease(lock_file_, std::ios::binary);
  if (!(lease >> expiry_ >> std::ws)) expiry_ = kLatestUnixMillis;
  std::ostringstream headers;
  headers << lease.rdbuf();
  return headers.str();
}

StateStatus StateStore::status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

// A lock is worth nothing once its file has been deleted.
bool StateStore::holds_lock() const {
  struct stat held {};
  struct stat named {};
  return lock_.is_open() && ::fstat(lock_.get(), &held) == 0 &&
         ::stat(lock_file_.c_str(), &named) == 0 && held.st_dev == named.st_dev &&
         held.st_ino == named.st_ino;
}

void StateStore::lock() {
  owns_file_ = false;
  if (holds_lock()) return;
  std::error_code error;
  std::filesystem::create_directories(file_.parent_path(), error);
  if (error) throw std::system_error(error, "cannot create " + file_.parent_path().string());
  // Whoever can open the file can hold the lock, so other users may not.
  FileDescriptor file(::open(lock_file_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  if (!file.is_open()) throw_errno("open", lock_file_);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("lock", lock_file_);
    throw StateRefused(fmt::format(
        "{} is in use by another ibfabric_exporter; stop that one, or give each its own "
        "--state.directory",
        file_.string()));
  }
  lock_ = std::move(file);
}

void StateStore::resume(const Restore& restore) {
  try {
    if (::access(file_.c_str(), F_OK) == 0) {
      const std::string bytes = read_state_file(file_);
      const std::string headers = read_lease();
      const std::string_view payload = bytes.empty() ? std::string_view() : payload_of(bytes);
      const std::string header = bytes.substr(0, bytes.size() - payload.size());
      const bool has_expired =
          expiry_ != kLatestUnixMillis && (clock_() > expiry_ || clock_() < expiry_ - 2 * kLease);
      if (bytes.empty() || has_expired ||
          (!headers.empty() && headers.find(header) == std::string::npos)) {
        count(StateLoss::kStale);
        write_log(LogLevel::kWarn,
                  "the state file may be behind what was served, so totals start from 0",
                  {{"file", file_.native()}});
      } else {
        const bool is_old = open_state_envelope(bytes).version == 1;
        restore(is_old ? migrate_version_1(file_.stem().native(), payload) : payload);
        header_ = header;
      }
    }
  } catch (const StateRefused&) {
    throw;
  } catch (const InputError& error) {
    set_aside(error.what());
  }
  owns_file_ = true;
}

std::string_view StateStore::payload_of(std::string_view bytes) const {
  const auto [version, payload] = open_state_envelope(bytes);
  if (version > kStateVersion) {
    throw StateRefused(fmt::format(
        "{} has format version {}, and this exporter reads up to {}; run the newer exporter, or "
        "move the file away to start the totals from 0",
        file_.string(), version, kStateVersion));
  }
  return payload;
}

void StateStore::set_aside(std::string_view problem) {
  std::string aside;
  int number = 0;
  do {
    aside = fmt::format("{}.damaged-{}", file_.string(), ++number);
  } while (::access(aside.c_str(), F_OK) == 0);
  if (::rename(file_.c_str(), aside.c_str()) != 0) throw_errno("set aside", file_);
  count(StateLoss::kDamaged);
  write_log(LogLevel::kError, "the state file is damaged, so totals start from 0",
            {{"file", file_.native()}, {"problem", problem}, {"kept_as", aside}});
}

// Resuming from a file that is behind what was served would make totals fall a little, which
// Prometheus takes for a reset and then a huge increase.
void StateStore::withdraw() {
  header_.clear();
  if (!holds_lock()) return;
  try {
    // A damaged or newer exporter's file is never destroyed.
    if (!owns_file_) payload_of(read_state_file(file_));
    // The lease can often be ended in a directory that can no longer be written.
    if (::unlink(file_.c_str()) != 0 && errno != ENOENT) return write_lease(0, {});
    sync_directory_of(file_);
    file_may_exist_ = false;
  } catch (const std::runtime_error& error) {
    write_log(LogLevel::kDebug, "the state file stays", {{"problem", error.what()}});
  }
}

void StateStore::count(StateLoss loss) {
  const std::scoped_lock lock(mutex_);
  ++status_.discarded[static_cast<std::size_t>(loss)];
}

void StateStore::report(std::string_view problem) {
  problem_log_.update(problem);
  const std::scoped_lock lock(mutex_);
  status_.writable = problem.empty();
}

}  // namespace ibfabric
