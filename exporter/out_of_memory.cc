#include "exporter/out_of_memory.h"

#include <sysexits.h>
#include <unistd.h>

#include <cstdlib>
#include <new>
#include <string_view>

namespace ibfabric {

void exit_when_out_of_memory() {
  std::set_new_handler([] {
    // Not through the log, which allocates.
    constexpr std::string_view kMessage =
        "ibfabric_exporter: out of memory; raise its limit (ulimit -v or -d, LimitAS= in a unit) "
        "or "
        "free some on this host; docs/performance.md gives the sizes\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    std::_Exit(EX_OSERR);
  });
}

}  // namespace ibfabric
