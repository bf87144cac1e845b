#include "exporter/http/client_socket.h"

#include <openssl/err.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <utility>

namespace ibfabric {

ClientSocket::ClientSocket(FileDescriptor socket, std::string address)
    : socket_(std::move(socket)), address_(std::move(address)) {}

ClientSocket::~ClientSocket() {
  if (tls_ && SSL_is_init_finished(tls_.get()) == 1) SSL_shutdown(tls_.get());
  ERR_clear_error();
  // Closing with unread input resets the connection, and the client would lose its response.
  std::array<char, std::size_t{64} << 10> unread{};
  recv(socket_.get(), unread.data(), unread.size(), 0);
}

void ClientSocket::use_tls(SSL_CTX* blank, std::shared_ptr<const TlsContext> context) {
  tls_context_ = std::move(context);
  tls_.reset(SSL_new(blank));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1 || !tls_context_->adopt(tls_.get())) {
    throw ConnectionLost("cannot start TLS");
  }
  SSL_set_accept_state(tls_.get());
}

std::size_t ClientSocket::read(std::span<char> buffer) {
  if (!tls_) return plain_result(recv(socket_.get(), buffer.data(), buffer.size(), 0), POLLIN);
  ERR_clear_error();
  return tls_result(SSL_read(tls_.get(), buffer.data(), static_cast<int>(buffer.size())));
}

std::size_t ClientSocket::write(std::string_view bytes) {
  if (!tls_) return plain_result(send(socket_.get(), bytes.data(), bytes.size(), 0), POLLOUT);
  ERR_clear_error();
  return tls_result(SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())));
}

std::size_t ClientSocket::plain_result(ssize_t result, short event) {
  if (result > 0) return static_cast<std::size_t>(result);
  if (result == 0 || errno != EAGAIN) throw ConnectionLost("the client left");
  awaited_ = event;
  return 0;
}

std::size_t ClientSocket::tls_result(int result) {
  if (result > 0) return static_cast<std::size_t>(result);
  const int error = SSL_get_error(tls_.get(), result);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
    const char* reason = ERR_reason_error_string(ERR_get_error());
    SSL_set_quiet_shutdown(tls_.get(), 1);  // Nothing may be sent after a fatal error.
    throw ConnectionLost(reason != nullptr ? reason : "the client left");
  }
  awaited_ = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
  return 0;
}

}  // namespace ibfabric
