#include "exporter/http/http_server.h"

#include <civetweb.h>
#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "exporter/http/connection.h"
#include "exporter/http/listen_address.h"
#include "exporter/http/live_web_config.h"
#include "exporter/http/router.h"
#include "exporter/http/tls_context.h"
#include "exporter/log.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// Every connection takes a thread. These are for health checks and for clients that have yet to
// finish their request.
constexpr unsigned kSpareThreads = 24;
// For a handshake, for a request to arrive, and for a client to take more of its response.
constexpr Duration kLongestStall = std::chrono::seconds(5);

// Debian 12's civetweb claims TLS in mg_check_feature() and crashes on the first handshake. Only
// initialising it tells the truth.
bool civetweb_has_tls() {
  static const bool has_tls = (mg_init_library(MG_FEATURES_TLS) & MG_FEATURES_TLS) != 0;
  return has_tls;
}

std::vector<ListenAddress> usable_addresses(const HttpOptions& options, const WebConfig& config) {
  if (!civetweb_has_tls() && config.tls) {
    throw InputError(options.web_config_file.string() +
                     ": tls_server_config cannot be used, as this build's civetweb has no working "
                     "TLS; use the packages or scripts/build, or end TLS at a reverse proxy");
  }
  if (options.listen_addresses.empty()) {
    throw InputError("--web.listen-address is empty; give at least one, such as :10683");
  }
  std::vector<ListenAddress> addresses;
  addresses.reserve(options.listen_addresses.size());
  for (const std::string& text : options.listen_addresses) {
    addresses.push_back(parse_listen_address(text, can_listen_on_ipv6()));
  }
  return addresses;
}

}  // namespace

class HttpServer::Parts {
 public:
  Parts(const HttpOptions& options, std::vector<HttpRoute> routes)
      : response_timeout_(options.response_timeout),
        config_(options.web_config_file),
        tls_(config_.current()->tls != nullptr),
        addresses_(usable_addresses(options, *config_.current())),
        router_(std::move(routes), options.max_requests) {
    if (tls_) {
      greeter_ = new_server_context();
      SSL_CTX_set_client_hello_cb(greeter_.get(), on_client_hello, this);
    }
    start(options.max_requests + kSpareThreads);
  }

  std::vector<std::string> urls() const {
    std::vector<mg_server_port> ports(addresses_.size());
    mg_get_server_ports(context_.get(), static_cast<int>(ports.size()), ports.data());
    std::vector<std::string> urls;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      urls.push_back(
          fmt::format("{}://{}:{}", tls_ ? "https" : "http", addresses_[i].host, ports[i].port));
    }
    return urls;
  }

 private:
  // Where civetweb's messages go while it starts, which it does on the caller's thread.
  static inline thread_local std::string* start_up_messages = nullptr;

  void start(unsigned threads) {
    std::string ports;
    for (const ListenAddress& address : addresses_) {
      ports += (ports.empty() ? "" : ",") + address.civetweb_port(tls_);
    }
    const HttpFields settings = {
        {"listening_ports", ports},
        {"num_threads", std::to_string(threads)},
        {"request_timeout_ms",
         std::to_string(to_millis(std::min(kLongestStall, response_timeout_)))},
        {"tcp_nodelay", "1"},
    };
    std::vector<const char*> words;
    for (const auto& [name, value] : settings)
      words.insert(words.end(), {name.data(), value.data()});
    words.push_back(nullptr);

    mg_callbacks callbacks{};
    // Taking every request here keeps civetweb's files, CGI and CORS out of reach.
    callbacks.begin_request = on_request;
    callbacks.log_message = on_message;
    callbacks.external_ssl_ctx = [](void** context, void* self) {
      *context = static_cast<Parts*>(self)->greeter_.get();
      return 1;
    };
    std::string messages;
    start_up_messages = &messages;
    context_.reset(mg_start(&callbacks, this, words.data()));
    start_up_messages = nullptr;
    if (!context_) {
      throw InputError(fmt::format(
          "cannot serve HTTP: {}; give --web.listen-address a free port on an address of this host",
          messages));
    }
  }

  static int on_message(const mg_connection* /*connection*/, const char* message) {
    if (start_up_messages == nullptr) {
      write_log(LogLevel::kDebug, "HTTP server", {{"detail", message}});
    } else if (start_up_messages->empty()) {
      *start_up_messages = message;
    }
    return 1;
  }

  static int on_client_hello(SSL* connection, int* alert, void* self) noexcept {
    // A thread has one connection at a time, so this outlives the handshake.
    thread_local std::shared_ptr<const TlsContext> context;
    context = static_cast<Parts*>(self)->config_.current()->tls;
    if (context->adopt(connection)) return SSL_CLIENT_HELLO_SUCCESS;
    *alert = SSL_AD_INTERNAL_ERROR;
    return SSL_CLIENT_HELLO_ERROR;
  }

  static int on_request(mg_connection* connection) {
    try {
      static_cast<Parts*>(mg_get_request_info(connection)->user_data)->serve(connection);
    } catch (const std::exception& error) {
      const bool clients_fault = dynamic_cast<const ConnectionLost*>(&error) != nullptr;
      write_log(
          clients_fault ? LogLevel::kDebug : LogLevel::kWarn, "response cut short",
          {{"client", mg_get_request_info(connection)->remote_addr}, {"error", error.what()}});
    }
    return 1;
  }

  void serve(mg_connection* raw_connection) {
    Connection connection(raw_connection, std::chrono::steady_clock::now() + response_timeout_);
    const auto config = config_.current();
    const auto send = [&](HttpResponse response) {
      response.headers.insert(response.headers.end(), config->headers.begin(),
                              config->headers.end());
      connection.send(std::move(response));
    };
    const HttpRequest& request = connection.request();
    if (config->users.empty() || auth_.allows(config->users, request.header("authorization"))) {
      return router_.answer(request, send);
    }
    HttpResponse refusal = text_response(401, "Unauthorized.");
    refusal.headers.emplace_back("WWW-Authenticate", R"(Basic realm="ibfabric_exporter")");
    send(std::move(refusal));
  }

  const Duration response_timeout_;
  LiveWebConfig config_;
  const bool tls_;
  const std::vector<ListenAddress> addresses_;
  Router router_;
  BasicAuth auth_;
  // Starts every handshake, and hands it to the TlsContext of the moment.
  SslContextPointer greeter_{nullptr, SSL_CTX_free};
  // Last, so that its threads stop before the rest goes.
  std::unique_ptr<mg_context, decltype(&mg_stop)> context_{nullptr, mg_stop};
};

void check_http_options(const HttpOptions& options) {
  usable_addresses(options, read_web_config(options.web_config_file));
}

HttpServer::HttpServer(const HttpOptions& options, std::vector<HttpRoute> routes)
    : parts_(std::make_unique<Parts>(options, std::move(routes))) {}

HttpServer::~HttpServer() = default;

std::vector<std::string> HttpServer::urls() const { return parts_->urls(); }

}  // namespace ibfabric
