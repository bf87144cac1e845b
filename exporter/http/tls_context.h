#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <string>
#include <vector>

namespace ibfabric {

// PEM text, and where it came from for messages.
struct PemSource {
  std::string origin;
  std::string text;
};

struct TlsSettings {
  PemSource certificate;  // The server's, then any intermediates.
  PemSource key;
  PemSource client_ca;  // The system's CAs, if absent.
  int verify_mode = SSL_VERIFY_NONE;
  bool verify_chain = false;
  std::vector<std::string> allowed_sans;  // Any, if empty.
  int min_version = TLS1_2_VERSION;
  int max_version = TLS1_3_VERSION;
  bool prefer_server_ciphers = true;
  std::string ciphers;  // This and the next are in OpenSSL's syntax. Defaults if empty.
  std::string curves;
};

using SslContextPointer = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// A server context with nothing loaded. It resumes no sessions, so that every connection is checked
// against the current settings.
SslContextPointer new_server_context();

// Certificates and rules for handshakes. Immutable.
class TlsContext {
 public:
  // Throws InputError.
  explicit TlsContext(TlsSettings settings);
  TlsContext(const TlsContext&) = delete;
  TlsContext& operator=(const TlsContext&) = delete;

  // Takes over a new connection, and must outlive its handshake.
  bool adopt(SSL* connection) const;

  // Whether it drops any of the other's demands: a certificate, its CA, its name.
  bool checks_clients_less_than(const TlsContext& other) const;

 private:
  void load_identity();
  void load_client_authorities();
  static int verify_client(X509_STORE_CTX* chain, void* self);

  TlsSettings settings_;
  SslContextPointer context_ = new_server_context();
};

}  // namespace ibfabric
