#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace ibfabric {

class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_;
};

// Everything below throws std::system_error, whose message names the file.
[[noreturn]] void throw_errno(std::string_view action, const std::filesystem::path& path);
void write_all(int fd, std::string_view bytes, const std::filesystem::path& path);

// Replaces a file so that readers, also after a power cut, find all of the old or all of the new.
class AtomicFile {
 public:
  // `draft` is where the bytes wait, in the same directory. No one else may be using that name.
  AtomicFile(std::filesystem::path target, std::filesystem::path draft);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes) { write_all(file_.get(), bytes, target_); }
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;  // Empty once committed.
  FileDescriptor file_;
};

// Makes a rename or removal of `file` survive a power cut.
void sync_directory_of(const std::filesystem::path& file);

}  // namespace ibfabric
