#pragma once

#include <optional>
#include <string_view>

#include "exporter/files/files.h"
#include "exporter/settings/command_line.h"

namespace ibfabric {

inline constexpr CommandFlag kOutputFlag = {"output", "FILE",
                                            "Replace this file atomically instead of printing."};

// Standard output, or the --output file, which stays as it was until commit().
class CommandOutput {
 public:
  // Throws InputError if the path names something other than a regular file.
  explicit CommandOutput(const CommandLine& command_line);

  void operator()(std::string_view text);
  void commit();

 private:
  // Made at the first write, so that a command that is killed before it leaves no draft behind.
  AtomicFile& file();

  std::filesystem::path path_;
  std::optional<AtomicFile> file_;
};

}  // namespace ibfabric
