#include "exporter/http/http_server.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "exporter/http/listen_address.h"
#include "fabric/input_error.h"
#include "tests/exporter/exposition_helpers.h"

namespace ibfabric {
namespace {

// Sends bytes as given, and reads only when told to.
class RawClient {
 public:
  RawClient(const HttpServer& server, std::string_view request) {
    const std::string url = server.urls().front();
    const auto port = static_cast<std::uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const timeval patience{.tv_sec = 60};
    setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    EXPECT_EQ(send(socket_, request.data(), request.size(), 0), std::ssize(request));
  }
  RawClient(const RawClient&) = delete;
  RawClient& operator=(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  std::string read_some() const {
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(recv(socket_, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  std::string read_all() const {
    std::string all;
    for (std::string more; !(more = read_some()).empty();) all += more;
    return all;
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

std::string body_in(const std::string& reply) { return reply.substr(reply.find("\r\n\r\n") + 4); }
int status_in(const std::string& reply) { return std::stoi(reply.substr(9, 3)); }
bool has_line(const std::string& reply, const std::string& line) {
  return reply.find("\r\n" + line + "\r\n") != std::string::npos;
}

class Server : public testing::Test {
 protected:
  void start(HttpOptions options = {}) {
    const auto echo = [](const HttpRequest& request) {
      std::string body = request.path + ' ' + request.header("x-echo");
      for (const auto& [name, value] : request.query) body.append(" " + name).append(":" + value);
      return HttpResponse{.body = body};
    };
    const auto streaming = [](const std::function<void(const Output&)>& stream) {
      return [=](const HttpRequest&) { return HttpResponse{.stream = stream}; };
    };
    const auto endless = [this](const Output& output) {
      ++streams_begun;
      for (const std::string block(1 << 16, 'x');;) output(block);
    };
    const auto broken = [](const Output& output) {
      output(std::string(100'000, 'x'));
      throw std::runtime_error("broken on purpose");
    };
    options.listen_addresses = {"127.0.0.1:0"};
    server = std::make_unique<HttpServer>(
        options,
        std::vector<HttpRoute>{
            {"/echo/a b", echo},
            {"/echo/post", echo, {"POST"}},
            {.path = "/free", .handler = echo, .counts_as_scrape = false},
            {"/long", [](auto&) { return HttpResponse{.body = std::string(200'000, 'x')}; }},
            {"/throws", [](auto&) -> HttpResponse { throw std::runtime_error("a secret"); }},
            {"/stream", streaming([](const Output& output) {
               for (const char* part : {"ab", "", "c"}) output(part);
             })},
            {"/endless", streaming(endless)},
            {"/broken", streaming(broken)}});
  }

  std::string ask(const std::string& line, const std::string& headers = "") const {
    return RawClient(*server, line + "\r\nHost: a\r\n" + headers + "\r\n").read_all();
  }

  std::atomic<int> streams_begun = 0;
  std::unique_ptr<HttpServer> server;
};

TEST_F(Server, DecodesPathQueryAndHeaders) {
  start();
  EXPECT_EQ(body_in(ask("GET /echo/a%20b?c%5B%5D=1%262&&c[]=x+y&e HTTP/1.1",
                        "X-Echo: 1\r\nx-ECHO: 2\r\n")),
            "/echo/a b 1,2 c[]:1&2 c[]:x y e:");
}

TEST_F(Server, RefusesUnknownPathsAndMethods) {
  start();
  for (const std::string path : {"/", "/long/more", "/longer", "/../etc/passwd"}) {
    EXPECT_EQ(status_in(ask("GET " + path + " HTTP/1.1")), 404) << path;
  }
  EXPECT_EQ(status_in(ask("POST /echo/post HTTP/1.1")), 200);
  EXPECT_EQ(status_in(ask("GET /echo/post HTTP/1.1")), 405);
  const std::string reply =
      ask("OPTIONS /long HTTP/1.1", "Origin: b\r\nAccess-Control-Request-Method: GET\r\n");
  EXPECT_EQ(status_in(reply), 405);
  EXPECT_TRUE(has_line(reply, "Allow: GET, HEAD"));
  EXPECT_EQ(reply.find("Access-Control"), std::string::npos);
}

TEST_F(Server, AFailingHandlerGivesA500WithNoDetail) {
  start();
  const std::string reply = ask("GET /throws HTTP/1.1");
  EXPECT_EQ(status_in(reply), 500);
  EXPECT_EQ(reply.find("secret"), std::string::npos);
}

TEST_F(Server, HeadHasTheHeadersAndRendersNothing) {
  start();
  const std::string reply = ask("HEAD /long HTTP/1.1");
  EXPECT_TRUE(has_line(reply, "Content-Length: 200000"));
  EXPECT_EQ(body_in(reply), "");
  EXPECT_EQ(body_in(ask("HEAD /endless HTTP/1.1")), "");
  EXPECT_EQ(streams_begun, 0);
}

TEST_F(Server, StreamsInChunksAndNeverEndsABrokenBodyProperly) {
  start();
  EXPECT_EQ(body_in(ask("GET /stream HTTP/1.1")), "0003\r\nabc\r\n0\r\n\r\n");
  EXPECT_EQ(body_in(ask("GET /stream HTTP/1.0")), "abc");
  EXPECT_TRUE(ask("GET /broken HTTP/1.1").ends_with("xxx\r\n"));
}

TEST_F(Server, CompressesForClientsThatAsk) {
  start();
  const std::string reply = ask("GET /long HTTP/1.0", "Accept-Encoding: gzip\r\n");
  EXPECT_TRUE(has_line(reply, "Content-Encoding: gzip"));
  EXPECT_TRUE(gunzip(body_in(reply)) == std::string(200'000, 'x'));
  EXPECT_EQ(gunzip(body_in(ask("GET /stream HTTP/1.0", "Accept-Encoding: gzip\r\n"))), "abc");
}

TEST_F(Server, SlowClientsFillTheCapButNotTheHealthChecks) {
  start({.max_requests = 3});
  std::list<RawClient> slow;
  for (int i = 0; i < 3; ++i)
    slow.emplace_back(*server, "GET /endless HTTP/1.0\r\n\r\n").read_some();
  for (int i = 0; i < 10; ++i) slow.emplace_back(*server, "GET /unfinished");
  EXPECT_EQ(status_in(ask("GET /free HTTP/1.1")), 200);
  EXPECT_EQ(status_in(ask("GET /long HTTP/1.1")), 503);

  slow.clear();
  while (status_in(ask("HEAD /long HTTP/1.1")) == 503) std::this_thread::yield();
  EXPECT_EQ(streams_begun, 3);
}

TEST_F(Server, ASteadyReaderIsCutOffAtTheDeadline) {
  start({.response_timeout = std::chrono::milliseconds(300)});
  const RawClient client(*server, "GET /endless HTTP/1.0\r\n\r\n");
  const Instant limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!client.read_some().empty()) ASSERT_LT(std::chrono::steady_clock::now(), limit);
}

TEST_F(Server, StopsWhileClientsHoldConnections) {
  start({.response_timeout = std::chrono::hours(1)});
  const RawClient idle(*server, "GET");
  const RawClient stalled(*server, "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n");
  stalled.read_some();
  server.reset();
  EXPECT_FALSE(stalled.read_all().ends_with("0\r\n\r\n"));
}

TEST_F(Server, APortInUseIsNamed) {
  start();
  const std::string address = server->urls().front().substr(7);
  try {
    const HttpServer second({.listen_addresses = {"127.0.0.1:0", address}}, {});
    FAIL();
  } catch (const InputError& error) {
    const std::string message = error.what();
    EXPECT_NE(message.find(address), std::string::npos) << message;
    EXPECT_NE(message.find("Address already in use"), std::string::npos) << message;
  }
}

TEST(ListenAddresses, ABarePortMeansEveryAddressThatTheHostHas) {
  EXPECT_EQ(parse_listen_address(":10683", true).host, "[::]");
  EXPECT_EQ(parse_listen_address("[::]:10683", true).port, 10683);
  EXPECT_EQ(parse_listen_address(":10683", false).host, "0.0.0.0");
  EXPECT_EQ(parse_listen_address("[0::1]:1", true).host, "[::1]");
  EXPECT_EQ(parse_listen_address("localhost:80", true).host, "127.0.0.1");
}

TEST(ListenAddresses, MalformedOnesAreRefused) {
  for (const char* text : {"", "10683", "::1:10683", "[::1]", ":", ":65536", ":80s", ":-1",
                           "http://localhost:80", "[fe80::1%lo]:80"}) {
    EXPECT_THROW(parse_listen_address(text, true), InputError) << text;
  }
  EXPECT_THROW(parse_listen_address("[::1]:80", false), InputError);
}

}  // namespace
}  // namespace ibfabric
