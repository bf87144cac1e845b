#include "exporter/http/http_server.h"

#include <fmt/format.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <system_error>
#include <thread>
#include <utility>

#include "exporter/http/connection.h"
#include "exporter/http/live_web_config.h"
#include "exporter/http/reception.h"
#include "exporter/http/router.h"
#include "exporter/http/worker_threads.h"
#include "exporter/logging/log.h"

namespace ibfabric {
namespace {

// A response takes a thread while it lasts. These are for health checks and refusals.
constexpr unsigned kSpareThreads = 24;
// For a request to arrive, and for a client to take more of its response.
constexpr Duration kLongestStall = std::chrono::seconds(5);

FileDescriptor new_stop_signal() {
  FileDescriptor signal(eventfd(0, EFD_CLOEXEC));
  if (!signal.is_open()) {
    throw std::system_error(errno, std::generic_category(), "cannot serve HTTP");
  }
  return signal;
}

std::vector<ListenAddress> usable_addresses(const HttpOptions& options) {
  std::vector<ListenAddress> addresses;
  addresses.reserve(options.listen_addresses.size());
  for (const std::string& text : options.listen_addresses) {
    addresses.push_back(parse_listen_address(text, can_listen_on_ipv6()));
  }
  return addresses;
}

}  // namespace

class HttpServer::Implementation {
 public:
  Implementation(const HttpOptions& options, std::vector<HttpRoute> routes)
      : response_timeout_(options.response_timeout),
        config_(options.web_config_file),
        blank_tls_(config_.current()->tls ? new_server_context()
                                          : SslContextPointer(nullptr, SSL_CTX_free)),
        router_(std::move(routes), options.max_requests),
        workers_(options.max_requests + kSpareThreads, most_waiting_connections()),
        reception_(usable_addresses(options),
                   {.patience = std::min(kLongestStall, response_timeout_),
                    .on_accept = std::bind_front(&Implementation::start_tls, this),
                    .on_request = std::bind_front(&Implementation::hand_over, this)}),
        reception_thread_([this] { reception_.run(stop_.get()); }) {}
  Implementation(const Implementation&) = delete;
  Implementation& operator=(const Implementation&) = delete;
  ~Implementation() { eventfd_write(stop_.get(), 1); }

  std::vector<std::string> urls() const {
    std::vector<std::string> urls;
    for (const auto& [host, port] : reception_.addresses()) {
      urls.push_back(fmt::format("{}://{}:{}", blank_tls_ ? "https" : "http", host, port));
    }
    return urls;
  }

 private:
  void start_tls(ClientSocket& socket) {
    if (blank_tls_) socket.use_tls(blank_tls_.get(), config_for_handshake()->tls);
  }

  // Reading the files again can hang with their file system, and the reception must not. While
  // another thread is stuck in there, current() returns the old settings at once.
  std::shared_ptr<const WebConfig> config_for_handshake() {
    const auto is_done_within = [this](Duration patience) {
      return rereading_.wait_for(patience) != std::future_status::timeout;
    };
    if (!rereading_.valid() || is_done_within({})) {
      rereading_ = std::async(&LiveWebConfig::current, &config_);
      if (is_done_within(std::chrono::seconds(1))) return rereading_.get();
    }
    return config_.current();
  }

  void hand_over(std::shared_ptr<ClientSocket> client, ParsedRequest parsed) {
    const bool taken =
        workers_.add([this, socket = std::move(client), request = std::move(parsed)] {
          try {
            serve(*socket, request);
          } catch (const std::exception& error) {
            const bool clients_fault = dynamic_cast<const ConnectionLost*>(&error) != nullptr;
            write_log(clients_fault ? LogLevel::kDebug : LogLevel::kWarn, "response cut short",
                      {{"client", socket->address()}, {"error", error.what()}});
          }
        });
    overload_.update(taken ? "" : "too many are waiting, or the system gives no more threads");
  }

  void serve(ClientSocket& socket, const ParsedRequest& parsed) {
    Connection connection(socket, parsed,
                          {.deadline = std::chrono::steady_clock::now() + response_timeout_,
                           .longest_stall = kLongestStall,
                           .stop = stop_.get()});
    const auto config = config_.current();
    const auto send = [&](HttpResponse response) {
      response.headers.insert(response.headers.end(), config->headers.begin(),
                              config->headers.end());
      connection.send(std::move(response));
    };
    if (parsed.refusal) return send(*parsed.refusal);
    const HttpRequest& request = parsed.request;
    if (config->users.empty() || auth_.allows(config->users, request.header("authorization"))) {
      return router_.answer(request, send);
    }
    HttpResponse refusal = text_response(401, "Unauthorized.");
    refusal.headers.emplace_back("WWW-Authenticate", R"(Basic realm="ibfabric_exporter")");
    send(std::move(refusal));
  }

  const Duration response_timeout_;
  LiveWebConfig config_;
  const SslContextPointer blank_tls_;  // Each connection starts from it. Null without TLS.
  std::future<std::shared_ptr<const WebConfig>> rereading_;
  Router router_;
  BasicAuth auth_;
  ProblemLog overload_{"dropping requests", "serving every request again"};
  const FileDescriptor stop_ = new_stop_signal();
  // Last, so that the threads end before the rest goes.
  WorkerThreads workers_;
  Reception reception_;
  std::jthread reception_thread_;
};

void check_http_options(const HttpOptions& options) {
  read_web_config(options.web_config_file);
  usable_addresses(options);
}

HttpServer::HttpServer(const HttpOptions& options, std::vector<HttpRoute> routes)
    : implementation_(std::make_unique<Implementation>(options, std::move(routes))) {}

HttpServer::~HttpServer() = default;

std::vector<std::string> HttpServer::urls() const { return implementation_->urls(); }

}  // namespace ibfabric
