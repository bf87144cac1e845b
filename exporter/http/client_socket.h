#pragma once

#include <openssl/ssl.h>
#include <poll.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "exporter/http/tls_context.h"
#include "fabric/file_descriptor.h"

namespace ibfabric {

// The client left, stalled or ran out of time.
class ConnectionLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// An accepted connection, with or without TLS. No call blocks.
class ClientSocket {
 public:
  ClientSocket(FileDescriptor socket, std::string address);
  ClientSocket(const ClientSocket&) = delete;
  ClientSocket& operator=(const ClientSocket&) = delete;
  ~ClientSocket();

  // The first reads then make the handshake. `blank` is from new_server_context().
  void use_tls(SSL_CTX* blank, std::shared_ptr<const TlsContext> context);

  // These return how many bytes were moved, and throw ConnectionLost. After 0, poll for awaited()
  // and repeat the same call.
  std::size_t read(std::span<char> buffer);
  std::size_t write(std::string_view bytes);
  pollfd awaited() const { return {.fd = socket_.get(), .events = awaited_}; }

  const std::string& address() const { return address_; }

 private:
  std::size_t plain_result(ssize_t result, short event);
  std::size_t tls_result(int result);

  FileDescriptor socket_;
  std::string address_;
  short awaited_ = POLLIN;
  std::shared_ptr<const TlsContext> tls_context_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace ibfabric
