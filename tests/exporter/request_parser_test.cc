#include "exporter/http/request_parser.h"

#include <gtest/gtest.h>

namespace ibfabric {
namespace {

int refusal_of(const std::string& bytes) { return parse_request(bytes)->refusal.value().status; }

std::string path_for(const std::string& target) {
  return parse_request("GET " + target + " HTTP/1.1\r\n\r\n").value().request.path;
}

TEST(RequestParser, WaitsForTheLastByte) {
  for (const std::string_view whole :
       {"GET /a HTTP/1.1\r\nHost: b\r\n\r\n", "GET /a HTTP/1.0\n\n",
        "POST /a HTTP/1.1\r\nContent-Length: 2\r\n\r\nxy",
        "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nxy\r\n0\r\n\r\n"}) {
    for (std::size_t size = 1; size < whole.size(); ++size) {
      EXPECT_FALSE(parse_request(whole.substr(0, size))) << whole.substr(0, size);
    }
    EXPECT_EQ(parse_request(whole).value().request.path, "/a");
  }
}

TEST(RequestParser, FindsThePath) {
  EXPECT_EQ(path_for("/a+b%2fc%zz%4?d"), "/a+b/c%zz%4");
  EXPECT_EQ(path_for("//metrics"), "/metrics");
  EXPECT_EQ(path_for("http://node:10683/metrics?a=/b"), "/metrics");
}

TEST(RequestParser, RefusesWhatIsMalformedOrTooLong) {
  EXPECT_EQ(refusal_of("hello\r\n\r\n"), 400);
  EXPECT_EQ(refusal_of("GET / HTTP/1.1\r\nContent-Length: x\r\n\r\n"), 400);
  EXPECT_EQ(refusal_of("GET /" + std::string(16 << 10, 'x')), 413);
  EXPECT_EQ(refusal_of("POST / HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n"), 400);
  EXPECT_EQ(refusal_of("POST / HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n"), 413);
}

}  // namespace
}  // namespace ibfabric
