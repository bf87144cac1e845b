#include "exporter/commands/command_output.h"

#include <fmt/format.h>
#include <unistd.h>

#include "fabric/input_error.h"

namespace ibfabric {

CommandOutput::CommandOutput(const CommandLine& command_line)
    : path_(command_line.value_of(kOutputFlag)) {
  if (exists(path_) && !is_regular_file(path_)) {
    throw InputError(fmt::format("--output would replace {}, which is not a regular file; name one",
                                 path_.string()));
  }
}

void CommandOutput::operator()(std::string_view text) {
  path_.empty() ? write_all(STDOUT_FILENO, text, "standard output") : file().write(text);
}

void CommandOutput::commit() {
  if (!path_.empty()) file().commit();
}

AtomicFile& CommandOutput::file() {
  if (file_) return *file_;
  const std::filesystem::path target = weakly_canonical(path_);
  return file_.emplace(target, fmt::format("{}.{}.new", target.string(), ::getpid()));
}

}  // namespace ibfabric
