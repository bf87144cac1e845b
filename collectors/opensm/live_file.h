#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace ibfabric {

// A regular file that another process may be writing. It is read rather than mapped, so truncating
// it does no harm. Problems are InputErrors that name the file.
class LiveFile {
 public:
  // `if_missing` tells the user what to do if the file does not exist.
  LiveFile(std::filesystem::path path, std::string_view if_missing);
  LiveFile(const LiveFile&) = delete;
  LiveFile& operator=(const LiveFile&) = delete;
  ~LiveFile();

  // As it was when opened.
  const struct stat& status() const { return status_; }
  // Returns how many bytes there were: fewer than `size` only at the end of the file.
  std::size_t read_at(std::size_t offset, void* into, std::size_t size) const;

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  struct stat status_ {};
};

// Reads like LiveFile::read_at.
using ReadAt = std::function<std::size_t(std::size_t offset, char* into, std::size_t size)>;

// OpenSM truncates its dump and writes it again, so one pass may join the start of one version to
// the end of the next. This returns what a second pass confirms: the start of a single version.
std::string read_confirmed(std::size_t size, const ReadAt& read_at);

}  // namespace ibfabric
