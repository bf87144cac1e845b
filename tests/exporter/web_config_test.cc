#include "exporter/http/web_config.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

#include "exporter/http/live_web_config.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// Of "right" and of "pa:ß wort".
constexpr const char* kAliceHash = "$2y$04$abcdefghijklmnopqrstuuFmEfrkTQnczNzw475xE2VhDrK1uwJiC";
constexpr const char* kBobHash = "$2a$04$ABCDEFGHIJKLMNOPQRSTUuPltfSOtb2MKx49g2vh89s32nRxpzA42";

TEST(Passwords, OnlyAUsersOwnIsAccepted) {
  const Users users = {{"alice", kAliceHash}, {"bob", kBobHash}};
  BasicAuth auth;
  for (int round = 0; round < 2; ++round) {  // The second meets remembered answers.
    EXPECT_TRUE(auth.allows(users, "Basic YWxpY2U6cmlnaHQ="));       // alice:right
    EXPECT_TRUE(auth.allows(users, "basic  Ym9iOnBhOsOfIHdvcnQ="));  // bob:pa:ß wort
    EXPECT_FALSE(auth.allows(users, "Basic YWxpY2U6d3Jvbmc="));      // alice:wrong
    EXPECT_FALSE(auth.allows(users, "Basic Ym9iOnJpZ2h0"));          // bob:right
    EXPECT_FALSE(auth.allows(users, "Basic ZXZlOnJpZ2h0"));          // eve:right
    EXPECT_FALSE(auth.allows(users, "Basic YWxpY2U6cmlnaHQAeA=="));  // alice:right\0x
    for (const char* header :
         {"", "Basic", "Basic ==", "Basic !", "Basic YWxpY2U=", "Bearer YWxpY2U6cmlnaHQ="}) {
      EXPECT_FALSE(auth.allows(users, header)) << header;
    }
  }
  EXPECT_FALSE(auth.allows({{"alice", kBobHash}}, "Basic YWxpY2U6cmlnaHQ="));
}

class WebConfigFile : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  const std::string& save(const std::string& text) {
    std::ofstream(path, std::ios::binary) << text;
    return path;
  }

  // Without the path.
  std::string complaint(const std::string& text) {
    try {
      read_web_config(save(text));
    } catch (const InputError& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with(path)) << message;
      return message.substr(path.size());
    }
    return "accepted";
  }

  const std::string path = testing::TempDir() + "web-" + std::to_string(getpid()) + ".yml";
  const std::string alice = std::string("alice: ") + kAliceHash;
};

TEST_F(WebConfigFile, EverydayFormsReadTheSame) {
  for (const std::string& text : {
           "basic_auth_users:\n  " + alice + "\n",
           "\xEF\xBB\xBF# Scrapers\r\nbasic_auth_users:  \r\n\r\n\t" + alice + "  # ours",
           "$ cat web.yml\n---\nbasic_auth_users:\n    " + alice + "\n",
           "tls_server_config: {}\nhttp_server_config: {}\nbasic_auth_users: {\"alice\": '" +
               std::string(kAliceHash) + "'}\n",
       }) {
    const WebConfig config = read_web_config(save(text));
    EXPECT_EQ(config.users, (Users{{"alice", kAliceHash}})) << text;
    EXPECT_EQ(config.tls, nullptr);
  }
}

TEST_F(WebConfigFile, AHeaderOverSeveralLinesStaysOneHeader) {
  const auto config = read_web_config(
      save("http_server_config:\n  http2: false\n  headers:\n    Content-Security-Policy: |\n"
           "      default-src 'self';\n      img-src data:\n"));
  EXPECT_EQ(config.headers,
            (HttpFields{{"Content-Security-Policy", "default-src 'self'; img-src data:"}}));
}

TEST_F(WebConfigFile, WhatWouldNotTakeEffectIsRefusedWithItsLineAndNoSecret) {
  const std::string tls = "tls_server_config:\n  cert: hunter2\n  key: hunter2\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"# Nothing.\n", ":1: the file has no settings"},
      {"basic_auth_users:\n", ":1: 'basic_auth_users' has nothing below it"},
      {"rate_limit:\n  burst: 5\n", ":1: 'rate_limit' is not implemented"},
      {"basic_auth_users:\n" + alice, ":2: 'alice' is not a section"},
      {"basic_auth_users:\n  alice: hunter2\n", ":2: 'alice' needs a bcrypt hash"},
      {"basic_auth_users:\n  alice: $apr1$hunter2$abcdefghijklmnopqrstuv\n", ":2: 'alice' needs"},
      {"basic_auth_users:\n  alice:\n", ":2: 'alice' needs a bcrypt hash"},
      {"basic_auth_users:\n  alice:hunter2\n", ":1: 'basic_auth_users' must hold indented lines"},
      {"basic_auth_users: {alice:hunter2}\n", ":1: 'basic_auth_users' has a name with a colon"},
      {"basic_auth_users:\n  - " + alice, ":1: 'basic_auth_users' must hold indented lines"},
      {"http_server_config:\n  headers:\n    Server: x\n", ":3: 'Server' cannot be set"},
      {"http_server_config:\n  headers:\n    X-Frame-Options: x\n", ":3: 'X-Frame-Options' must"},
      {"tls_server_config:\n  cert_file:\n  key_file: ''\n", ":1: 'tls_server_config' needs cert"},
      {"tls_server_config:\n  cert: x\n", ":1: 'tls_server_config' needs key_file"},
      {"tls_server_config:\n  cert_file: absent.pem\n", ":2: 'cert_file' cannot be used"},
      {"tls_server_config:\n  key_file: -----BEGIN hunter2\n", ":2: 'key_file' must be a path"},
      {tls, ":2: 'cert' must hold certificates in PEM form"},
      {tls + "  key_file: k\n", ":4: 'key_file' repeats"},
      {tls + "  client_ca_path: x\n", ":4: 'client_ca_path' is not a key"},
      {tls + "  client_ca_path:\n", ":4: 'client_ca_path' is not a key"},
      {tls + "  min_version: TLS10\n", ":4: 'min_version' must be one of TLS12, TLS13"},
      {tls + "  min_version: TLS13\n  max_version: TLS12\n", ":1: 'tls_server_config' has a min"},
      {tls + "  cipher_suites:\n  - TLS_RSA_WITH_RC4_128_SHA\n", ":5: 'cipher_suites' takes"},
      {tls + "  client_ca: x\n", ":1: 'tls_server_config' never checks its client CA"},
      {tls + "  client_allowed_sans: [a]\n", ":1: 'tls_server_config' has client_allowed_sans"},
      {tls + "  client_allowed_sans: []\n", ":4: 'client_allowed_sans' is empty"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string message = complaint(text);
    EXPECT_TRUE(message.starts_with(expected)) << text << message;
    EXPECT_EQ(message.find("hunter2"), std::string::npos) << message;
    EXPECT_EQ(message.find(kAliceHash), std::string::npos) << message;
  }
}

TEST_F(WebConfigFile, EditsTakeEffectButABrokenOrEmptiedFileKeepsTheDoorShut) {
  LiveWebConfig live(save("basic_auth_users:\n  " + alice), Duration::zero());
  const Users bob = {{"bob", kBobHash}};
  save(std::string("basic_auth_users:\n  bob: ") + kBobHash);
  EXPECT_EQ(live.current()->users, bob);
  for (const char* text :
       {"", "basic_auth_users: {}\n", "basic_auth_users:\n  alice: $2y$04$abc"}) {
    save(text);
    EXPECT_EQ(live.current()->users, bob);
  }
  std::filesystem::remove(path);
  EXPECT_EQ(live.current()->users, bob);
}

}  // namespace
}  // namespace ibfabric
