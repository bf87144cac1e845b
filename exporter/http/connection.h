#pragma once

#include <functional>
#include <string_view>

#include "exporter/http/client_socket.h"
#include "exporter/http/request_parser.h"
#include "fabric/clock.h"

namespace ibfabric {

// The response to one request, after which the connection closes.
class Connection {
 public:
  struct Limits {
    Instant deadline;        // For the whole response.
    Duration longest_stall;  // For the client to take more of it.
    int stop;                // A descriptor that becomes readable when the server stops.
  };

  Connection(ClientSocket& socket, const ParsedRequest& parsed, Limits limits)
      : socket_(socket), request_(parsed.request), chunked_(parsed.takes_chunks), limits_(limits) {}

  // Throws ConnectionLost, and whatever the response's stream throws. A streamed body then lacks
  // its last chunk, so the client cannot take it for whole.
  void send(HttpResponse response);

 private:
  void send_head(const HttpResponse& response);
  void send_stream(const std::function<void(const Output&)>& stream);
  void write(std::string_view bytes);
  void wait_for(pollfd socket) const;

  ClientSocket& socket_;
  const HttpRequest& request_;
  bool chunked_;
  Limits limits_;
};

}  // namespace ibfabric
