#pragma once

#include <cstdint>
#include <string>

namespace ibfabric {

struct ListenAddress {
  std::string host;  // Numeric. An IPv6 one is in brackets.
  std::uint16_t port = 0;
};

bool can_listen_on_ipv6();

// Resolves a host name. Throws InputError.
ListenAddress parse_listen_address(const std::string& text, bool has_ipv6);

}  // namespace ibfabric
