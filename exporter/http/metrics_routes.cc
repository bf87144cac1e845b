#include "exporter/http/metrics_routes.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "collectors/text/text_file.h"
#include "exporter/exposition/gzip.h"
#include "exporter/exposition/report_writer.h"
#include "exporter/http/negotiation.h"

namespace ibfabric {
namespace {

CollectorId collector_named(std::string_view name) {
  std::vector<std::string_view> known;
  for (const CollectorId id : all_collectors()) {
    if (id->name == name) return id;
    known.push_back(id->name);
  }
  throw BadRequest(fmt::format("unknown collector {}; there are {}", excerpt(name), listed(known)));
}

// Collectors that are off are never in it, so that equal selections share one rendering.
CollectorSet excluded_collectors(const HttpRequest& request, CollectorSet enabled) {
  const auto collect = request.parameters("collect[]");
  const auto exclude = request.parameters("exclude[]");
  if (!collect.empty() && !exclude.empty()) {
    throw BadRequest("collect[] and exclude[] cannot be combined; use one of them");
  }
  CollectorSet excluded = collect.empty() ? CollectorSet{} : enabled;
  for (const std::string& name : collect) {
    const CollectorId id = collector_named(name);
    if (!enabled.has(id)) {
      throw BadRequest(fmt::format("collector {0} is off; see --collector.{0} and --mode", name));
    }
    excluded.set(id, false);
  }
  for (const std::string& name : exclude) {
    const CollectorId id = collector_named(name);
    excluded.set(id, enabled.has(id));
  }
  return excluded;
}

bool wants_compact(const HttpRequest& request) {
  const std::string profile = request.parameter("profile").value_or("full");
  if (profile != "full" && profile != "compact") {
    throw BadRequest(
        fmt::format("unknown profile {}; there are full and compact", excerpt(profile)));
  }
  return profile == "compact";
}

Shard requested_shard(const HttpRequest& request) {
  const auto count = request.number("shards", 1, kMaxShards);
  const auto index = request.number("shard", 0, count.value_or(kMaxShards) - 1);
  if (count.has_value() != index.has_value()) {
    throw BadRequest("shard and shards go together, as in shard=0&shards=4");
  }
  return {index.value_or(0), count.value_or(1)};
}

HttpResponse serve_metrics(const MetricsSources& sources, const HttpRequest& request) {
  request.allow_parameters({"collect[]", "exclude[]", "profile", "shard", "shards"});
  const Variant variant{.format = choose_format(request.header("accept")),
                        .compact = wants_compact(request),
                        .excluded = excluded_collectors(request, sources.enabled_collectors()),
                        .shard = requested_shard(request)};
  const bool gzip = accepts_gzip(request.header("accept-encoding"));

  HttpResponse response{.content_type = std::string(content_type(variant.format)),
                        .headers = {{"Vary", "Accept"}}};
  if (gzip) response.headers.emplace_back("Content-Encoding", "gzip");
  response.stream = [sources, variant, gzip](const Output& output) {
    const auto write_page = [&](const Output& text, auto& slot_output) {
      // Each slot is read once, so that the exporter's own metrics describe the series that follow.
      const PublicationSlot::Reader fabric = sources.fabric->read();
      const PublicationSlot::Reader host = sources.host->read();
      const auto own_metrics =
          sources.own_metrics(fabric.publication().get(), host.publication().get());
      write_families(own_metrics, variant.format, text);
      fabric.write(variant, slot_output);
      host.write(variant, slot_output);
      text(trailer(variant.format));
    };
    if (!gzip) return write_page(output, output);
    GzipStream stream(output);
    write_page([&](std::string_view text) { stream.add(text); }, stream);
    stream.finish();
  };
  return response;
}

// The targets have the address that the caller used, which is the one known to work for it.
HttpResponse list_shards(const HttpRequest& request) {
  request.allow_parameters({"profile", "shards"});
  const unsigned count = request.number("shards", 1, kMaxShards).value_or(1);
  const bool compact = wants_compact(request);
  const std::string host = request.header("host");
  if (host.empty()) throw BadRequest("the targets are named after the Host header; send one");
  auto groups = nlohmann::json::array();
  for (unsigned i = 0; i < count; ++i) {
    nlohmann::json labels = {{"shard", std::to_string(i)},
                             {"__param_shard", std::to_string(i)},
                             {"__param_shards", std::to_string(count)}};
    if (compact) labels["__param_profile"] = "compact";
    groups.push_back({{"targets", {host}}, {"labels", labels}});
  }
  return {.content_type = "application/json",
          .body = groups.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'};
}

}  // namespace

std::vector<HttpRoute> metrics_routes(const MetricsSources& sources) {
  const auto metrics = [sources](const HttpRequest& request) {
    return serve_metrics(sources, request);
  };
  const auto healthy = [](const HttpRequest&) { return text_response(200, "Healthy."); };
  const auto ready = [is_ready = sources.ready](const HttpRequest&) {
    return is_ready() ? text_response(200, "Ready.")
                      : text_response(503, "Not ready: no sweep has been published yet.");
  };
  return {{.path = sources.telemetry_path, .handler = metrics},
          {.path = "/sd", .handler = list_shards, .counts_as_scrape = false},
          {.path = "/-/healthy", .handler = healthy, .counts_as_scrape = false},
          {.path = "/-/ready", .handler = ready, .counts_as_scrape = false}};
}

}  // namespace ibfabric
