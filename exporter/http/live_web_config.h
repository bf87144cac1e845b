#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "exporter/http/web_config.h"
#include "exporter/logging/log.h"
#include "fabric/clock.h"

namespace ibfabric {

// The web configuration as its files now stand, so that a renewed certificate or a new password
// needs no signal. Any thread may ask.
class LiveWebConfig {
 public:
  // Throws InputError. Later faults are logged, and the last good configuration stays.
  explicit LiveWebConfig(std::filesystem::path path,
                         Duration reread_interval = std::chrono::seconds(1));

  std::shared_ptr<const WebConfig> current();

 private:
  void reread();

  const std::filesystem::path path_;
  const Duration reread_interval_;

  std::mutex reread_mutex_;  // For the next two.
  Instant last_read_ = std::chrono::steady_clock::now();
  ProblemLog problems_{"web configuration not reloaded; the previous one stays in force",
                       "web configuration reloaded", LogLevel::kError};

  std::mutex config_mutex_;
  std::shared_ptr<const WebConfig> config_;
};

}  // namespace ibfabric
