#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "exporter/http/message.h"
#include "fabric/clock.h"

namespace ibfabric {

struct HttpOptions {
  // ":port", "host:port" or "[IPv6]:port". Port 0 takes any free one.
  std::vector<std::string> listen_addresses = {":10683"};
  // TLS and basic authentication, in exporter-toolkit's format. Empty for neither.
  // The server notices changes to it, and to the files that it names, by itself.
  std::filesystem::path web_config_file;
  unsigned max_requests = 40;  // At once. Health checks do not count.
  Duration response_timeout = std::chrono::seconds(60);
};

// Throws the InputError that HttpServer would, without opening a socket.
void check_http_options(const HttpOptions& options);

// Serves on threads of its own from construction to destruction, which cuts responses short.
// The process must ignore SIGPIPE.
class HttpServer {
 public:
  // Throws InputError. Whatever the handlers refer to must outlive the server.
  HttpServer(const HttpOptions& options, std::vector<HttpRoute> routes);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // Where it listens, with the real ports: "http://127.0.0.1:10683", "https://[::]:10683".
  std::vector<std::string> urls() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace ibfabric
