#include "exporter/http/web_config.h"

#include <tuple>
#include <utility>

#include "collectors/text/text_file.h"
#include "exporter/http/tls_context.h"
#include "exporter/settings/yaml_file.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

bool read_flag(const YamlValue& setting) {
  return setting.choice<bool>({{"true", true}, {"false", false}, {"yes", true}, {"no", false}});
}

// A relative path starts at the configuration file's directory.
std::string content_of_named_file(const YamlValue& setting) {
  const auto path = std::filesystem::path(setting.file).parent_path() / setting.text();
  try {
    return TextFile::read(path, 4 * kMebibyte).content();
  } catch (const InputError& error) {
    setting.fail(fmt::format("cannot be used: {}", error.what()));
  }
}

// Keys that end in _file name a file; the others hold the text.
void read_pem(const YamlValue& setting, PemSource& source) {
  if (!source.origin.empty()) setting.fail("repeats a key above; keep the file or the text");
  const bool names_file = setting.key.ends_with("_file");
  if (names_file && setting.text().find("-----BEGIN") != std::string::npos) {
    setting.fail("must be a path; for the text itself, drop _file from the key");
  }
  source = {setting.origin(), names_file ? content_of_named_file(setting) : setting.text()};
}

void read_client_auth(const YamlValue& setting, TlsSettings& tls) {
  constexpr int kRequire = SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
  std::tie(tls.verify_mode, tls.verify_chain) = setting.choice<std::pair<int, bool>>({
      {"NoClientCert", {SSL_VERIFY_NONE, false}},
      {"RequestClientCert", {SSL_VERIFY_PEER, false}},
      {"RequireAnyClientCert", {kRequire, false}},
      {"RequireClientCert", {kRequire, false}},
      {"VerifyClientCertIfGiven", {SSL_VERIFY_PEER, true}},
      {"RequireAndVerifyClientCert", {kRequire, true}},
  });
}

std::string read_ciphers(const YamlValue& setting) {
  std::string ciphers;
  for (const YamlValue& item : setting.items()) {
    const std::string_view name = OPENSSL_cipher_name(item.text().c_str());
    if (name.starts_with("TLS_")) continue;  // TLS 1.3, whose suites Go lets nobody choose either.
    if (!name.starts_with("ECDHE-") || name.find("NULL") != std::string_view::npos) {
      item.fail("takes ECDHE suites by IANA name, like TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256");
    }
    ciphers.append(ciphers.empty() ? "" : ":").append(name);
  }
  if (ciphers.empty()) setting.fail("has no TLS 1.2 suite; use min_version: TLS13 instead");
  return ciphers;
}

void read_tls_setting(const YamlValue& setting, TlsSettings& tls) {
  const std::string& key = setting.key;
  if (key == "cert" || key == "cert_file") return read_pem(setting, tls.certificate);
  if (key == "key" || key == "key_file") return read_pem(setting, tls.key);
  if (key == "client_ca" || key == "client_ca_file") return read_pem(setting, tls.client_ca);
  if (key == "client_auth_type") return read_client_auth(setting, tls);
  if (key == "min_version" || key == "max_version") {
    (key == "min_version" ? tls.min_version : tls.max_version) =
        setting.choice<int>({{"TLS12", TLS1_2_VERSION}, {"TLS13", TLS1_3_VERSION}});
  } else if (key == "prefer_server_cipher_suites") {
    tls.prefer_server_ciphers = read_flag(setting);
  } else if (key == "cipher_suites") {
    tls.ciphers = read_ciphers(setting);
  } else if (key == "client_allowed_sans") {
    for (const YamlValue& item : setting.items()) tls.allowed_sans.push_back(item.text());
  } else if (key == "curve_preferences") {
    for (const YamlValue& item : setting.items()) {
      tls.curves.append(tls.curves.empty() ? "" : ":")
          .append(item.choice<std::string_view>({{"CurveP256", "P-256"},
                                                 {"CurveP384", "P-384"},
                                                 {"CurveP521", "P-521"},
                                                 {"X25519", "X25519"}}));
    }
  }
}

std::shared_ptr<const TlsContext> read_tls(const YamlValue& section) {
  TlsSettings tls;
  const auto settings =
      section.members({"cert_file", "key_file", "client_ca_file", "cert", "key", "client_ca",
                       "client_auth_type", "client_allowed_sans", "min_version", "max_version",
                       "cipher_suites", "prefer_server_cipher_suites", "curve_preferences"});
  if (settings.empty()) return nullptr;
  for (const YamlValue& setting : settings) {
    if (!setting.is_blank()) {
      read_tls_setting(setting, tls);
    } else if (setting.key == "client_allowed_sans") {
      // To exporter-toolkit an empty list allows nobody.
      setting.fail("is empty; list the names, or remove the key to allow any");
    }
  }
  if (tls.certificate.origin.empty()) section.fail("needs cert_file or cert");
  if (tls.key.origin.empty()) section.fail("needs key_file or key");
  if (tls.min_version > tls.max_version) section.fail("has a min_version above its max_version");
  if (!tls.client_ca.origin.empty() && !tls.verify_chain) {
    section.fail("never checks its client CA; set client_auth_type: RequireAndVerifyClientCert");
  }
  if (!tls.allowed_sans.empty() && (tls.verify_mode & SSL_VERIFY_FAIL_IF_NO_PEER_CERT) == 0) {
    section.fail("has client_allowed_sans; set client_auth_type: RequireAndVerifyClientCert");
  }
  return std::make_shared<const TlsContext>(std::move(tls));
}

std::pair<std::string, std::string> read_header(const YamlValue& header) {
  const std::string name = lower_case(header.key);
  if (name == "x-content-type-options") {
    header.choice<bool>({{"nosniff", true}});
  } else if (name == "x-frame-options") {
    header.choice<bool>({{"deny", true}, {"sameorigin", true}});
  } else if (name != "strict-transport-security" && name != "x-xss-protection" &&
             name != "content-security-policy") {
    header.fail(
        "cannot be set; headers takes Strict-Transport-Security, Content-Security-Policy, "
        "X-Content-Type-Options, X-Frame-Options and X-XSS-Protection");
  }
  // A long policy is often written over several lines.
  return {header.key, without_controls(trim(header.text()))};
}

HttpFields read_http(const YamlValue& section) {
  HttpFields headers;
  for (const YamlValue& setting : section.members({"http2", "headers"})) {
    if (setting.key == "http2") {
      read_flag(setting);  // It only offers HTTP/2, and every client falls back to 1.1.
    } else {
      for (const YamlValue& header : setting.members()) headers.push_back(read_header(header));
    }
  }
  return headers;
}

Users read_users(const YamlValue& section) {
  Users users;
  for (const YamlValue& user : section.members()) {
    if (user.key.find(':') != std::string::npos) {
      section.fail("has a name with a colon in it; write each user as name: hash");
    }
    if (user.is_blank() || !is_bcrypt_hash(trim(user.text()))) {
      user.fail("needs a bcrypt hash, not a password; make one with htpasswd -nBC 10 NAME");
    }
    users.emplace(user.key, trim(user.text()));
  }
  return users;
}

}  // namespace

WebConfig read_web_config(const std::filesystem::path& path) {
  WebConfig config;
  if (path.empty()) return config;
  const YamlValue file = parse_yaml(TextFile::read(path, kLargestYamlFile));
  // A file that was cut short must not mean an open server.
  if (file.is_blank()) file.fail("has no settings; for plain HTTP, leave --web.config.file out");
  for (const YamlValue& section : file.members()) {
    if (section.key == "tls_server_config") {
      config.tls = read_tls(section);
    } else if (section.key == "http_server_config") {
      config.headers = read_http(section);
    } else if (section.key == "basic_auth_users") {
      config.users = read_users(section);
    } else if (section.key == "rate_limit") {
      section.fail("is not implemented; remove it, and see --web.max-requests");
    } else {
      section.fail(
          "is not a section; there are tls_server_config, http_server_config and "
          "basic_auth_users, with their keys indented below them");
    }
  }
  for (const YamlValue& section : file.members()) {
    if (section.node.IsNull())
      section.fail("has nothing below it; fill it in, or write {} for none");
  }
  return config;
}

}  // namespace ibfabric
