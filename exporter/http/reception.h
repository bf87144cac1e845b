#pragma once

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "exporter/http/client_socket.h"
#include "exporter/http/listen_address.h"
#include "exporter/http/request_parser.h"
#include "exporter/logging/log.h"
#include "fabric/clock.h"

namespace ibfabric {

// Accepts connections and reads their requests, all on one thread, so that a client who sends
// nothing holds up no other. With no client, that thread never wakes.
class Reception {
 public:
  struct Options {
    Duration patience;  // For a whole request, with its handshake.
    std::function<void(ClientSocket&)> on_accept;
    std::function<void(std::unique_ptr<ClientSocket>, ParsedRequest)> on_request;
  };

  // Starts to listen. Throws InputError.
  Reception(std::vector<ListenAddress> addresses, Options options);

  // With the real ports.
  const std::vector<ListenAddress>& addresses() const { return addresses_; }

  // Returns once the descriptor `stop` is readable.
  void run(int stop);

 private:
  struct WaitingClient {
    std::unique_ptr<ClientSocket> socket;
    Instant deadline;
    std::string received;
  };

  void accept_from(int listener);
  // Returns whether the client waits no more: its request has been handed on, or it has left.
  bool read_from(WaitingClient& client) const;
  int millis_to_sleep(Instant now) const;

  std::vector<ListenAddress> addresses_;
  Options options_;
  std::vector<FileDescriptor> listeners_;
  std::list<WaitingClient> clients_;  // Oldest first.
  Instant resting_until_;
  ProblemLog problems_{"cannot accept connections", "accepting connections again"};
};

// How many connections may wait at one stage, so that descriptors remain for everything else.
std::size_t most_waiting_connections();

// For poll(): never negative, and never early.
int millis_until(Instant deadline);

}  // namespace ibfabric
