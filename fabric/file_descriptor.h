#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <optional>
#include <string>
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
  ~FileDescriptor() {
    if (is_open()) ::close(fd_);
  }

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_;
};

// A sysfs file comes whole in one read. This uses open(), as ibsim does not redirect streams.
inline std::optional<std::string> read_sysfs_file(const std::string& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> page{};
  const ssize_t size = file.is_open() ? ::read(file.get(), page.data(), page.size()) : -1;
  if (size < 0) return std::nullopt;
  return std::string(page.data(), static_cast<std::size_t>(size));
}

}  // namespace ibfabric
