#include "collectors/sysfs/sysfs_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "collectors/text/text_file.h"

// Plain open() and opendir(), not streams or std::filesystem: ibsim redirects no others.
namespace ibfabric {
namespace {

constexpr int kMostTurnsBetweenTries = 32;
// The kernel answers from a cache of hw_counters for 10 ms, and up to one timer tick more.
constexpr std::chrono::milliseconds kCacheLifetime{21};

std::optional<std::string> read_attribute(const std::string& path) {
  const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return std::nullopt;
  std::array<char, 4096> page{};
  const ssize_t size = ::read(fd, page.data(), page.size());
  ::close(fd);
  if (size < 0) return std::nullopt;
  return std::string(trim({page.data(), static_cast<std::size_t>(size)}));
}

std::optional<std::uint64_t> read_count(const std::string& path) {
  const std::optional<std::string> text = read_attribute(path);
  return text ? parse_number<std::uint64_t>(*text) : std::nullopt;
}

}  // namespace

FolderListing list_folder(const std::string& path) {
  DIR* folder = ::opendir(path.c_str());
  if (folder == nullptr) return {.error = errno};
  FolderListing listing;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): safe on a stream that no other thread has.
  while (const dirent* entry = ::readdir(folder)) {
    if (entry->d_name[0] != '.') listing.names.emplace_back(entry->d_name);
  }
  ::closedir(folder);
  std::ranges::sort(listing.names);
  return listing;
}

bool Backoff::is_due() {
  if (turns_to_skip_ == 0) return true;
  --turns_to_skip_;
  return false;
}

void Backoff::record(bool success) {
  turns_between_tries_ =
      success ? 0 : std::clamp(turns_between_tries_ * 2, 1, kMostTurnsBetweenTries);
  turns_to_skip_ = std::max(turns_between_tries_ - 1, 0);
}

std::optional<std::string> SysfsFolder::text(const std::string& name) {
  Backoff& backoff = files_[name].backoff;
  if (!backoff.is_due()) return std::nullopt;
  std::optional<std::string> text = read_attribute(path_ + '/' + name);
  backoff.record(text.has_value());
  return text;
}

std::optional<std::uint64_t> SysfsFolder::number(const std::string& name) {
  File& file = files_[name];
  if (!file.backoff.is_due()) return std::nullopt;
  const std::optional<std::uint64_t> value = read_count(path_ + '/' + name);
  file.backoff.record(value.has_value());
  return value;
}

// The kernel prints whatever the firmware returned, and 0 for a query that it refused. So a first
// reading, a fall and a rise far above the one before are read again, and the middle of three
// counts.
void SysfsFolder::verify(std::vector<Number>& numbers) {
  std::map<Number*, std::vector<std::uint64_t>> doubts;
  for (Number& first : numbers) {
    const File& file = files_[first.name];
    if (first.value < file.last || (first.value - file.last) / 4 > file.step) {
      doubts[&first] = {first.value};
    }
  }
  for (int round = 0; round < 2 && !doubts.empty(); ++round) {
    if (path_.ends_with("hw_counters")) std::this_thread::sleep_for(kCacheLifetime);
    for (auto& [doubted, values] : doubts) {
      if (const auto again = number(doubted->name)) values.push_back(*again);
      std::ranges::sort(values);
      doubted->value = values[values.size() / 2];
    }
    std::erase_if(doubts, [](const auto& doubt) {
      return doubt.second.size() == 3 || std::ranges::count(doubt.second, doubt.first->value) == 2;
    });
  }
  for (const auto& [unconfirmed, values] : doubts) unconfirmed->name.clear();
  std::erase_if(numbers, [](const Number& number) { return number.name.empty(); });
  for (const auto& [name, value] : numbers) {
    File& file = files_[name];
    file.step = value - std::min(value, file.last);
    file.last = value;
  }
}

// Tries one file, a different one each time.
bool SysfsFolder::has_recovered(const std::vector<std::string>& names) {
  if (!folder_backoff_.is_due()) return false;
  folder_backoff_.record(read_count(path_ + '/' + names[probes_++ % names.size()]).has_value());
  if (folder_backoff_.is_failing()) return false;
  for (auto& [name, file] : files_) file.backoff = {};
  return true;
}

std::vector<SysfsFolder::Number> SysfsFolder::numbers(const std::vector<std::string>& names) {
  std::vector<Number> numbers;
  if (names.empty() || (folder_backoff_.is_failing() && !has_recovered(names))) return numbers;
  for (const std::string& name : names) {
    if (const auto value = number(name)) numbers.push_back({name, *value});
  }
  folder_backoff_.record(!numbers.empty());
  verify(numbers);
  return numbers;
}

}  // namespace ibfabric
