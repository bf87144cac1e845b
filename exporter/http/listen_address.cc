#include "exporter/http/listen_address.h"

#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "collectors/text/text_file.h"
#include "fabric/file_descriptor.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::string_view kEveryAddress = "[::]";

[[noreturn]] void refuse_address(const std::string& text, std::string_view problem) {
  throw InputError(fmt::format("--web.listen-address {}: {}", excerpt(text), problem));
}

// A name with both kinds of address gives its IPv4 one, as with other exporters.
std::string numeric_host(const std::string& text, const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &first); error != 0) {
    refuse_address(text, fmt::format("{}; give an address of this host", gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  const addrinfo* chosen = first;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = first;
  std::array<char, NI_MAXHOST> number{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, number.data(), number.size(), nullptr, 0,
              NI_NUMERICHOST);
  return chosen->ai_family == AF_INET ? number.data() : fmt::format("[{}]", number.data());
}

}  // namespace

bool can_listen_on_ipv6() {
  return FileDescriptor(socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)).is_open();
}

ListenAddress parse_listen_address(const std::string& text, bool has_ipv6) {
  const std::size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (colon == std::string::npos || (!bracketed && host.find(':') != std::string::npos)) {
    refuse_address(text, "write it as :10683, 127.0.0.1:10683 or [::1]:10683");
  }
  const auto port = parse_number<std::uint16_t>(std::string_view(text).substr(colon + 1));
  if (!port) refuse_address(text, "give a port from 0 to 65535");
  ListenAddress address{.port = *port};

  if (host.empty()) {
    address.host = has_ipv6 ? kEveryAddress : "0.0.0.0";
    return address;
  }
  if (host.find('%') != std::string::npos) {
    refuse_address(text, "addresses with a zone are not supported; give a global one");
  }
  address.host = numeric_host(text, bracketed ? host.substr(1, host.size() - 2) : host);
  if (address.host.starts_with('[') && !has_ipv6) {
    refuse_address(text, "this host has no IPv6; give an IPv4 address");
  }
  return address;
}

}  // namespace ibfabric
