#include "exporter/files/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace ibfabric {

void throw_errno(std::string_view action, const std::filesystem::path& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot {} {}", action, path.string()));
}

void write_all(int fd, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw_errno("write", path);
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

AtomicFile::AtomicFile(std::filesystem::path target, std::filesystem::path draft)
    : target_(std::move(target)), draft_(std::move(draft)) {
  // A crash may have left one. O_EXCL then refuses to follow a link that someone put there.
  ::unlink(draft_.c_str());
  file_ = FileDescriptor(::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (!file_.is_open()) throw_errno("write", target_);
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) ::unlink(draft_.c_str());
}

void AtomicFile::commit() {
  if (::fsync(file_.get()) != 0) throw_errno("write", target_);
  if (::rename(draft_.c_str(), target_.c_str()) != 0) throw_errno("replace", target_);
  draft_.clear();
  sync_directory_of(target_);
}

void sync_directory_of(const std::filesystem::path& file) {
  const std::filesystem::path path = std::filesystem::absolute(file).parent_path();
  const FileDescriptor directory(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // EINVAL: this file system cannot sync directories.
  if (!directory.is_open() || (::fsync(directory.get()) != 0 && errno != EINVAL)) {
    throw_errno("sync", path);
  }
}

}  // namespace ibfabric
