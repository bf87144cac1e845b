#include "exporter/daemon/lifecycle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "exporter/settings/load.h"

namespace ibfabric {

Lifecycle::Lifecycle(CommandLine command_line, Controls& controls, EventLog& events)
    : command_line_(std::move(command_line)), controls_(controls), events_(events) {
  events_.configure(controls_.desired().settings->events);
}

std::optional<std::string> Lifecycle::reload() {
  const std::scoped_lock lock(reloading_);
  try {
    const auto settings = std::make_shared<const Settings>(load_settings(command_line_));
    const Words changed = changes_on_reload(*controls_.desired().settings, *settings);
    configure_log(settings->log_level, settings->log_format);
    events_.configure(settings->events);
    controls_.change([&](DesiredState& desired) { desired.settings = settings; });
    last_reload_successful_ = true;
    write_log(LogLevel::kInfo, "reloaded the settings and the files they name",
              {{"changed", fmt::format("{}", fmt::join(changed, ","))}});
    return std::nullopt;
  } catch (const std::exception& error) {
    last_reload_successful_ = false;
    write_log(LogLevel::kError, "the reload was refused, and the old settings stay",
              {{"problem", error.what()}});
    return error.what();
  }
}

std::vector<HttpRoute> Lifecycle::routes() {
  const auto route = [this](std::string path, std::function<HttpResponse()> act) {
    const auto handler = [this, act = std::move(act)](const HttpRequest& request) {
      if (!controls_.desired().settings->enable_lifecycle) {
        return text_response(403, "Lifecycle requests need --web.enable-lifecycle.");
      }
      // Only browsers send it, and any page that an operator opens could make them POST here.
      if (!request.header("origin").empty()) {
        return text_response(403, "Lifecycle requests are not taken from web pages.");
      }
      return act();
    };
    return HttpRoute{std::move(path), handler, {"POST", "PUT"}};
  };
  return {route("/-/pause", [this] { return set_paused(true); }),
          route("/-/resume", [this] { return set_paused(false); }),
          route("/-/sweep", [this] { return sweep_now(); }), route("/-/reload", [this] {
            const std::optional<std::string> problem = reload();
            return problem ? text_response(500, "The old settings stay: " + *problem)
                           : answer_when_followed("Reloaded.");
          })};
}

HttpResponse Lifecycle::set_paused(bool paused) {
  controls_.change([&](DesiredState& desired) { desired.paused = paused; });
  write_log(LogLevel::kInfo, paused ? "paused on request" : "resumed on request");
  return answer_when_followed(paused ? "Paused." : "Resumed.");
}

HttpResponse Lifecycle::sweep_now() {
  if (controls_.desired().paused) return text_response(409, "Paused: POST /-/resume first.");
  controls_.change([](DesiredState& desired) { ++desired.sweeps_asked; });
  return answer_when_followed("Sweeping.");
}

// Someone who pauses before maintenance relies on 200 to mean that no more MADs are sent.
HttpResponse Lifecycle::answer_when_followed(std::string_view done) const {
  if (controls_.wait_until_followed(std::chrono::steady_clock::now() + std::chrono::seconds(5))) {
    return text_response(200, done);
  }
  return text_response(202, "Accepted, but not yet in force: the sweeper is blocked.");
}

}  // namespace ibfabric
