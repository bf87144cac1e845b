#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ibfabric {

struct FolderListing {
  std::vector<std::string> names;  // Sorted.
  int error = 0;                   // An errno.
};

FolderListing list_folder(const std::string& path);

// Skips ever more turns of something that keeps failing.
class Backoff {
 public:
  // Each call uses up a turn.
  bool is_due();
  void record(bool success);
  bool is_failing() const { return turns_between_tries_ > 0; }

 private:
  int turns_between_tries_ = 0;
  int turns_to_skip_ = 0;
};

// One sysfs directory, read again and again. Every read may block, and costs a firmware command
// that can log to the kernel when it fails, so what fails is tried less and less often.
class SysfsFolder {
 public:
  struct Number {
    std::string name;
    std::uint64_t value = 0;
  };

  explicit SysfsFolder(std::string path) : path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  std::optional<std::string> text(const std::string& name);
  // Those of `names` that hold a number.
  std::vector<Number> numbers(const std::vector<std::string>& names);

 private:
  struct File {
    Backoff backoff;
    std::uint64_t last = ~std::uint64_t{0};  // So that the first reading is a fall.
    std::uint64_t step = 0;                  // By which it rose to `last`.
  };

  std::optional<std::uint64_t> number(const std::string& name);
  void verify(std::vector<Number>& numbers);
  bool has_recovered(const std::vector<std::string>& names);

  std::string path_;
  std::map<std::string, File> files_;
  Backoff folder_backoff_;  // Failing while no file at all gives a number.
  std::size_t probes_ = 0;
};

}  // namespace ibfabric
