#include "exporter/http/live_web_config.h"

#include <utility>

#include "exporter/http/tls_context.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// Sockets are opened for TLS or not, and a file that is caught half written must not turn checks
// off.
bool needs_restart(const WebConfig& now, const WebConfig& next) {
  if ((now.tls == nullptr) != (next.tls == nullptr)) return true;
  if (now.tls && next.tls->checks_clients_less_than(*now.tls)) return true;
  return !now.users.empty() && next.users.empty();
}

}  // namespace

LiveWebConfig::LiveWebConfig(std::filesystem::path path, Duration reread_interval)
    : path_(std::move(path)),
      reread_interval_(reread_interval),
      config_(std::make_shared<const WebConfig>(read_web_config(path_))) {}

std::shared_ptr<const WebConfig> LiveWebConfig::current() {
  // One thread reads the files, and the others do not wait for it.
  if (const std::unique_lock lock(reread_mutex_, std::try_to_lock); lock.owns_lock()) {
    const Instant now = std::chrono::steady_clock::now();
    // A pipe, as from <(command), can be read only once.
    std::error_code ignored;
    if (now - last_read_ >= reread_interval_ && !std::filesystem::is_fifo(path_, ignored)) {
      last_read_ = now;
      reread();
    }
  }
  const std::scoped_lock lock(config_mutex_);
  return config_;
}

void LiveWebConfig::reread() {
  try {
    auto next = std::make_shared<const WebConfig>(read_web_config(path_));
    if (needs_restart(*config_, *next)) {
      throw InputError(path_.string() +
                       ": turning TLS on or off, or turning passwords, client certificates or "
                       "their CA off, needs a restart");
    }
    const std::scoped_lock lock(config_mutex_);
    config_ = std::move(next);
  } catch (const InputError& error) {
    return problems_.update(error.what());
  }
  problems_.update("");
}

}  // namespace ibfabric
