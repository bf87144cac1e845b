#include "exporter/http/metrics_routes.h"

#include <gtest/gtest.h>

#include "collectors/sl2vl/sl2vl_collector.h"
#include "exporter/http/negotiation.h"
#include "exporter/http/router.h"
#include "tests/exporter/exposition_helpers.h"

namespace ibfabric {
namespace {

TEST(Negotiation, ScrapersGetTheFormatTheyWeighHighest) {
  for (const char* accept : {
           "application/openmetrics-text;version=1.0.0,application/openmetrics-text;version=0.0.1;"
           "q=0.75,text/plain;version=0.0.4;q=0.5,*/*;q=0.1",
           "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding="
           "delimited;q=0.7,application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,"
           "text/plain;version=1.0.0;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2",
           "Application/OpenMetrics-Text ; Version=\"1.0.0\" ; charset=utf-8",
           "text/plain;q=0,*/*,application/openmetrics-text;q=0.1",
       }) {
    EXPECT_EQ(choose_format(accept), Format::kOpenMetrics) << accept;
  }
  for (const char* accept : {
           "",
           "*/*",
           ",;=;,",
           "text/plain;version=0.0.4;q=1,*/*;q=0.1",
           "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
           "application/openmetrics-text;q=0.4, text/plain;q=0.5",
           "application/openmetrics-text;q=0",
           "application/openmetrics-text;version=2.0.0,text/plain;q=0.1",
       }) {
    EXPECT_EQ(choose_format(accept), Format::kText) << accept;
  }
}

TEST(Negotiation, GzipIsUsedOnlyWhereWelcome) {
  for (const char* header : {"gzip", "deflate, GZIP, br", "*", "zstd,gzip;q=0.5", "x-gzip"}) {
    EXPECT_TRUE(accepts_gzip(header)) << header;
  }
  for (const char* header :
       {"", "identity", "br", "gzip;q=0", "*,gzip; q=0.0", "gzip;q=0.5,identity"}) {
    EXPECT_FALSE(accepts_gzip(header)) << header;
  }
}

class MetricsRoutes : public testing::Test {
 protected:
  static Publication gauges(std::vector<CollectorId> collectors) {
    return {{report_of([collectors = std::move(collectors)](MetricSink& sink) {
      for (const CollectorId id : collectors) {
        sink.family({id->name, MetricType::kGauge, id, "", "Help.",
                     id == &kLinksCollector ? Profiles::kBoth : Profiles::kFull});
        sink.sample({}, 1.0);
      }
    })}};
  }

  MetricsRoutes() {
    fabric.publish(gauges({&kLinksCollector, &kSl2vlCollector}));
    sysfs.publish(gauges({&kSysfsCollector}));
  }

  HttpResponse get(const char* path, HttpFields query = {}, HttpFields headers = {}) {
    HttpResponse answer;
    router.answer({"GET", path, std::move(query), std::move(headers)},
                  [&](HttpResponse response) { answer = std::move(response); });
    if (answer.stream) answer.stream([&](std::string_view chunk) { answer.body += chunk; });
    return answer;
  }

  std::string families(HttpFields query) {
    const std::string body = get("/metrics", std::move(query)).body;
    std::string names;
    for (const std::string name : {"own", "links", "sl2vl", "sysfs"}) {
      if (body.find('\n' + name + " 1\n") != std::string::npos) names += name + ' ';
    }
    return names;
  }

  PublicationSlot fabric;
  PublicationSlot sysfs;
  bool ready = false;
  std::function<void(const Publication*, const Publication*)> on_own_metrics = [](auto...) {};
  Router router{
      metrics_routes({&fabric, &sysfs,
                      [this](const Publication* sweep, const Publication* host) {
                        on_own_metrics(sweep, host);
                        return std::vector<prometheus::MetricFamily>{
                            {"own", "Own.", prometheus::MetricType::Gauge, {{.gauge = {1}}}}};
                      },
                      CollectorSet::defaults, [this] { return ready; }}),
      4};
};

TEST_F(MetricsRoutes, JoinsTheSlotsAndOwnMetricsInOneBody) {
  const HttpFields accept = {{"accept", "application/openmetrics-text"}};
  const HttpResponse plain = get("/metrics", {}, accept);
  EXPECT_EQ(plain.content_type, "application/openmetrics-text; version=1.0.0; charset=utf-8");
  EXPECT_TRUE(plain.body.ends_with("\nsysfs 1\n# EOF\n"));
  EXPECT_EQ(gunzip(get("/metrics", {}, {accept[0], {"accept-encoding", "gzip"}}).body), plain.body);

  const HttpResponse text = get("/metrics");
  EXPECT_EQ(text.content_type, "text/plain; version=0.0.4; charset=utf-8");
  EXPECT_EQ(text.body + "# EOF\n", plain.body);
}

TEST_F(MetricsRoutes, OwnMetricsAndTotalsAreOfOneSweepThoughTheNextOneEndsMeanwhile) {
  on_own_metrics = [&](const Publication* sweep, const Publication* host) {
    EXPECT_EQ(host, sysfs.latest().get());
    sysfs.publish(gauges({}));
    EXPECT_EQ(sweep, fabric.latest().get());
    fabric.publish(gauges({&kSl2vlCollector}));
  };
  for (const std::string encoding : {"identity", "gzip"}) {
    fabric.publish(gauges({&kLinksCollector}));
    sysfs.publish(gauges({&kSysfsCollector}));
    std::string body = get("/metrics", {}, {{"accept-encoding", encoding}}).body;
    if (encoding == "gzip") body = gunzip(body);
    EXPECT_NE(body.find("\nlinks 1\n"), std::string::npos) << encoding;
    EXPECT_NE(body.find("\nsysfs 1\n"), std::string::npos) << encoding;
    EXPECT_EQ(body.find("sl2vl"), std::string::npos) << encoding;
  }
}

TEST_F(MetricsRoutes, ParametersSelectSeriesButNeverHideOwnMetrics) {
  EXPECT_EQ(families({}), "own links sl2vl sysfs ");
  EXPECT_EQ(families({{"collect[]", "sysfs"}, {"collect[]", "links"}}), "own links sysfs ");
  EXPECT_EQ(families({{"exclude[]", "sysfs"}, {"exclude[]", "fec"}}), "own links sl2vl ");
  EXPECT_EQ(families({{"profile", "compact"}}), "own links ");
  EXPECT_EQ(families({{"shard", "0"}, {"shards", "2"}}), "own links sl2vl sysfs ");
  EXPECT_EQ(families({{"shard", "1"}, {"shards", "2"}}), "own ");
}

TEST_F(MetricsRoutes, BadParametersAreNamedWithTheirCure) {
  const std::vector<std::pair<HttpFields, std::string>> cases = {
      {{{"collect[]", "link"}}, "unknown collector 'link'; there are health, links, port_counters"},
      {{{"exclude[]", ""}}, "unknown collector ''"},
      {{{"collect[]", "fec"}}, "collector fec is off; see --collector.fec"},
      {{{"collect[]", "links"}, {"exclude[]", "sysfs"}}, "collect[] and exclude[] cannot be"},
      {{{"collect", "links"}}, "unknown parameter 'collect'; /metrics takes collect[], "},
      {{{"profile", "tiny"}}, "unknown profile 'tiny'; there are full and compact"},
      {{{"profile", "full"}, {"profile", "compact"}}, "profile is given twice"},
      {{{"shard", "0"}}, "shard and shards go together"},
      {{{"shards", "2"}}, "shard and shards go together"},
      {{{"shard", "2"}, {"shards", "2"}}, "shard is '2'; give a whole number from 0 to 1"},
      {{{"shard", "-1"}, {"shards", "2"}}, "shard is '-1'"},
      {{{"shard", "0"}, {"shards", "0"}}, "shards is '0'; give a whole number from 1 to 256"},
      {{{"shard", "0"}, {"shards", "2x"}}, "shards is '2x'"},
  };
  for (const auto& [query, message] : cases) {
    const HttpResponse response = get("/metrics", query);
    EXPECT_EQ(response.status, 400) << message;
    EXPECT_EQ(response.body.substr(0, message.size()), message);
  }
}

TEST_F(MetricsRoutes, ServiceDiscoveryListsTheShardsAtTheAddressAsked) {
  HttpResponse response =
      get("/sd", {{"shards", "2"}, {"profile", "compact"}}, {{"host", "[::1]:10683"}});
  EXPECT_EQ(response.content_type, "application/json");
  std::erase_if(response.body, [](char c) { return c == ' ' || c == '\n'; });
  EXPECT_EQ(response.body,
            R"([{"labels":{"__param_profile":"compact","__param_shard":"0","__param_shards":"2",)"
            R"("shard":"0"},"targets":["[::1]:10683"]},)"
            R"({"labels":{"__param_profile":"compact","__param_shard":"1","__param_shards":"2",)"
            R"("shard":"1"},"targets":["[::1]:10683"]}])");
  EXPECT_EQ(get("/sd", {{"shards", "257"}}, {{"host", "a"}}).status, 400);
  EXPECT_EQ(get("/sd").status, 400);
}

TEST_F(MetricsRoutes, IsHealthyAtOnceAndReadyWhenTold) {
  EXPECT_EQ(get("/-/healthy").status, 200);
  EXPECT_EQ(get("/-/ready").status, 503);
  ready = true;
  EXPECT_EQ(get("/-/ready").status, 200);
}

}  // namespace
}  // namespace ibfabric
