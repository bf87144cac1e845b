#include "collectors/opensm/live_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "collectors/text/text_file.h"
#include "fabric/input_error.h"

namespace ibfabric {

// Without O_NONBLOCK, a pipe at that path would stop the sweeper.
LiveFile::LiveFile(std::filesystem::path path, std::string_view if_missing)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (!descriptor_.is_open()) {
    const int error = errno;
    fail(fmt::format("{}; {}", std::generic_category().message(error),
                     error == EACCES ? "let the exporter's user or group read it" : if_missing));
  }
  if (fstat(descriptor_.get(), &status_) != 0 || !S_ISREG(status_.st_mode)) {
    fail("not a regular file; name the file that OpenSM writes");
  }
}

std::size_t LiveFile::read_at(std::size_t offset, void* into, std::size_t size) const {
  const ssize_t got = pread(descriptor_.get(), into, size, static_cast<off_t>(offset));
  if (got < 0) fail(std::generic_category().message(errno));
  return static_cast<std::size_t>(got);
}

void LiveFile::fail(std::string_view problem) const {
  throw InputError(fmt::format("{}: {}", path_.string(), problem));
}

std::string read_confirmed(std::size_t size, const ReadAt& read_at) {
  std::string text(size, '\0');
  text.resize(read_at(0, text.data(), size));
  std::string again(std::min(size, kMebibyte), '\0');
  for (std::size_t offset = 0; offset < text.size(); offset += again.size()) {
    const std::string_view first = std::string_view(text).substr(offset, again.size());
    const std::string_view second(again.data(), read_at(offset, again.data(), first.size()));
    if (first != second) {
      text.resize(offset + (std::ranges::mismatch(first, second).in1 - first.begin()));
    }
  }
  return text;
}

}  // namespace ibfabric
