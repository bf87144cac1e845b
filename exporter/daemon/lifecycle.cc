#include "exporter/daemon/lifecycle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "exporter/daemon/link_requests.h"
#include "exporter/settings/load.h"

namespace ibfabric {

Lifecycle::Lifecycle(CommandLine command_line, Controls& controls, EventLog& events,
                     const PublicationSlot& fabric, const PublicationSlot& host)
    : command_line_(std::move(command_line)),
      controls_(controls),
      events_(events),
      fabric_(fabric),
      host_(host) {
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
  const auto route = [this](std::string path, HttpHandler act) {
    const auto handler = [this, act = std::move(act)](const HttpRequest& request) {
      if (!controls_.desired().settings->enable_lifecycle) {
        return text_response(403, "Lifecycle requests need --web.enable-lifecycle.");
      }
      // Only browsers send it, and any page that an operator opens could make them POST here.
      if (!request.header("origin").empty()) {
        return text_response(403, "Lifecycle requests are not taken from web pages.");
      }
      return act(request);
    };
    return HttpRoute{std::move(path), handler, {"POST", "PUT"}};
  };
  using Request = const HttpRequest&;
  return {
      route("/-/pause", [this](Request) { return set_paused(true); }),
      route("/-/resume", [this](Request) { return set_paused(false); }),
      route("/-/sweep",
            [this](Request) { return ask_for(&DesiredState::sweeps_asked, "Sweeping."); }),
      route("/-/discover",
            [this](Request) { return ask_for(&DesiredState::discoveries_asked, "Discovering."); }),
      route(
          "/-/repaired",
          [this](Request request) { return change_links(LinkRequest::Kind::kRepaired, request); }),
      route("/-/forget",
            [this](Request request) { return change_links(LinkRequest::Kind::kForget, request); }),
      route("/-/reload", [this](Request) {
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

HttpResponse Lifecycle::ask_for(std::uint64_t DesiredState::*count, std::string_view done) {
  if (controls_.desired().paused) return text_response(409, "Paused: POST /-/resume first.");
  controls_.change([&](DesiredState& desired) { ++(desired.*count); });
  return answer_when_followed(done);
}

// A sweep follows, so that the change is saved and shown at once.
HttpResponse Lifecycle::change_links(LinkRequest::Kind kind, const HttpRequest& request) {
  constexpr std::size_t kMostWaiting = 64;
  LinkRequest links =
      read_link_request(kind, request, fabric_.latest().get(), host_.latest().get());
  const std::string_view done =
      kind == LinkRequest::Kind::kRepaired ? "Its history starts anew." : "Forgotten.";
  controls_.change([&](DesiredState& desired) {
    links.number = desired.last_link_request() + 1;
    if (desired.link_requests.size() == kMostWaiting)
      desired.link_requests.erase(desired.link_requests.begin());
    desired.link_requests.push_back(links);
    ++desired.sweeps_asked;
  });
  if (kind == LinkRequest::Kind::kForget) {
    write_log(LogLevel::kInfo, "forgetting links on request",
              {{"node", request.parameter("node").value_or("")},
               {"port", request.parameter("port").value_or("")}});
  }
  return answer_when_followed(done);
}

// Someone who pauses before maintenance relies on 200 to mean that no more MADs are sent.
HttpResponse Lifecycle::answer_when_followed(std::string_view done) const {
  if (controls_.wait_until_followed(std::chrono::steady_clock::now() + std::chrono::seconds(5))) {
    return text_response(200, done);
  }
  return text_response(202, "Accepted, but not yet in force: the sweeper is blocked.");
}

}  // namespace ibfabric
