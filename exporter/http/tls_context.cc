#include "exporter/http/tls_context.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;

[[noreturn]] void refuse_pem(const PemSource& source, std::string_view problem) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw InputError(fmt::format("{} {}{}", source.origin, problem,
                               reason != nullptr ? fmt::format(" (OpenSSL: {})", reason) : ""));
}

auto open_pem(const PemSource& source) {
  return std::unique_ptr<BIO, decltype(&BIO_free)>(
      BIO_new_mem_buf(source.text.data(), static_cast<int>(source.text.size())), BIO_free);
}

// Without this callback, OpenSSL would ask for a passphrase at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<Certificate> read_certificates(const PemSource& source) {
  std::vector<Certificate> certificates;
  const auto pem = open_pem(source);
  while (X509* certificate = PEM_read_bio_X509(pem.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  if (certificates.empty() || !at_end) refuse_pem(source, "must hold certificates in PEM form");
  ERR_clear_error();
  return certificates;
}

// The system's CAs are read once: they are many, and the configuration is read again every second.
X509_STORE* system_authorities() {
  static X509_STORE* const authorities = [] {
    X509_STORE* store = X509_STORE_new();
    if (store == nullptr || X509_STORE_set_default_paths(store) != 1)
      throw InputError("OpenSSL cannot load the system's CAs");
    return store;
  }();
  return authorities;
}

std::string text_of(const GENERAL_NAME& name) {
  if (name.type == GEN_DNS || name.type == GEN_EMAIL || name.type == GEN_URI) {
    return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(name.d.ia5)),
            static_cast<std::size_t>(ASN1_STRING_length(name.d.ia5))};
  }
  if (name.type != GEN_IPADD) return "";
  const int length = ASN1_STRING_length(name.d.iPAddress);
  if (length != sizeof(in_addr) && length != sizeof(in6_addr)) return "";
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(length == sizeof(in_addr) ? AF_INET : AF_INET6, ASN1_STRING_get0_data(name.d.iPAddress),
            text.data(), text.size());
  return text.data();
}

bool has_any_san(const X509* certificate, const std::vector<std::string>& allowed) {
  const std::unique_ptr<GENERAL_NAMES, decltype(&GENERAL_NAMES_free)> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const std::string name = text_of(*sk_GENERAL_NAME_value(names.get(), i));
    if (!name.empty() && std::ranges::find(allowed, name) != allowed.end()) return true;
  }
  return false;
}

}  // namespace

SslContextPointer new_server_context() {
  SslContextPointer context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!context) throw InputError("OpenSSL cannot start TLS; check openssl.cnf and free memory");
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

TlsContext::TlsContext(TlsSettings settings) : settings_(std::move(settings)) {
  ERR_clear_error();
  load_identity();
  if (!settings_.client_ca.origin.empty()) {
    load_client_authorities();
  } else if (settings_.verify_chain) {
    SSL_CTX_set1_cert_store(context_.get(), system_authorities());
  }
  SSL_CTX_set_cert_verify_callback(context_.get(), verify_client, this);
  // Like Go's defaults: forward secrecy and authenticated encryption only.
  if (settings_.ciphers.empty()) settings_.ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";
}

void TlsContext::load_identity() {
  const auto chain = read_certificates(settings_.certificate);
  bool usable = SSL_CTX_use_certificate(context_.get(), chain.front().get()) == 1;
  for (std::size_t i = 1; i < chain.size(); ++i) {
    usable = usable && SSL_CTX_add1_chain_cert(context_.get(), chain[i].get()) == 1;
  }
  if (!usable) refuse_pem(settings_.certificate, "is not usable; issue a stronger certificate");

  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(open_pem(settings_.key).get(), nullptr, no_passphrase, nullptr),
      EVP_PKEY_free);
  if (!key) refuse_pem(settings_.key, "must hold a private key in PEM form, with no passphrase");
  if (X509_check_private_key(chain.front().get(), key.get()) != 1 ||
      SSL_CTX_use_PrivateKey(context_.get(), key.get()) != 1) {
    refuse_pem(settings_.key, "is not the key of the server's certificate, which must come first");
  }
}

void TlsContext::load_client_authorities() {
  for (const Certificate& authority : read_certificates(settings_.client_ca)) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context_.get()), authority.get()) != 1 ||
        SSL_CTX_add_client_CA(context_.get(), authority.get()) != 1) {
      refuse_pem(settings_.client_ca, "is not usable; give the certificates of the clients' CAs");
    }
  }
}

bool TlsContext::adopt(SSL* connection) const {
  // Changing the context changes the certificates alone: the rest was copied from the old one.
  if (SSL_set_SSL_CTX(connection, context_.get()) == nullptr) return false;
  SSL_set_verify(connection, settings_.verify_mode, nullptr);
  if (settings_.prefer_server_ciphers) SSL_set_options(connection, SSL_OP_CIPHER_SERVER_PREFERENCE);
  return SSL_set_min_proto_version(connection, settings_.min_version) == 1 &&
         SSL_set_max_proto_version(connection, settings_.max_version) == 1 &&
         SSL_set_cipher_list(connection, settings_.ciphers.c_str()) == 1 &&
         (settings_.curves.empty() ||
          SSL_set1_groups_list(connection, settings_.curves.c_str()) == 1);
}

bool TlsContext::checks_clients_less_than(const TlsContext& other) const {
  const TlsSettings& theirs = other.settings_;
  return settings_.verify_mode < theirs.verify_mode ||
         (theirs.verify_chain && !settings_.verify_chain) ||
         (!theirs.client_ca.origin.empty() && settings_.client_ca.origin.empty()) ||
         (!theirs.allowed_sans.empty() && settings_.allowed_sans.empty());
}

int TlsContext::verify_client(X509_STORE_CTX* chain, void* self) {
  const TlsSettings& settings = static_cast<const TlsContext*>(self)->settings_;
  // As in Go, an intermediate CA in client_ca is trusted without its root.
  X509_STORE_CTX_set_flags(chain, X509_V_FLAG_PARTIAL_CHAIN);
  if (settings.verify_chain && X509_verify_cert(chain) != 1) return 0;
  if (settings.allowed_sans.empty() ||
      has_any_san(X509_STORE_CTX_get0_cert(chain), settings.allowed_sans)) {
    return 1;
  }
  X509_STORE_CTX_set_error(chain, X509_V_ERR_CERT_REJECTED);
  return 0;
}

}  // namespace ibfabric
