#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "exporter/daemon/controls.h"
#include "exporter/http/message.h"
#include "exporter/logging/event_log.h"
#include "exporter/settings/command_line.h"

namespace ibfabric {

// What an operator can tell a running daemon. Any thread may call it.
class Lifecycle {
 public:
  Lifecycle(CommandLine command_line, Controls& controls, EventLog& events);

  // Takes all of the new settings or none. Returns why none.
  std::optional<std::string> reload();
  bool last_reload_successful() const { return last_reload_successful_; }

  // /-/pause, /-/resume, /-/sweep and /-/reload.
  std::vector<HttpRoute> routes();

 private:
  HttpResponse set_paused(bool paused);
  HttpResponse sweep_now();
  HttpResponse answer_when_followed(std::string_view done) const;

  CommandLine command_line_;
  Controls& controls_;
  EventLog& events_;
  std::mutex reloading_;
  std::atomic<bool> last_reload_successful_ = true;
};

}  // namespace ibfabric
