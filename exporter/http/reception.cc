#include "exporter/http/reception.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// After accept() lacked a descriptor or memory. The listener stays readable all the while.
constexpr Duration kRestAfterFailure = std::chrono::milliseconds(250);

void set_socket_option(const FileDescriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }

  std::pair<std::string, std::string> host_and_port() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), port.data()};
  }
};

// Puts the real port into `address`.
FileDescriptor listen_on(ListenAddress& address) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(
        fmt::format("cannot serve HTTP on {}:{}: {}; give --web.listen-address a free port on an "
                    "address of this host",
                    address.host, address.port, problem));
  };
  const bool is_ipv6 = address.host.starts_with('[');
  const std::string host = is_ipv6 ? address.host.substr(1, address.host.size() - 2) : address.host;
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int error = getaddrinfo(host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) refuse(gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);

  FileDescriptor listener(socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener.is_open()) refuse(std::generic_category().message(errno));
  set_socket_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  set_socket_option(listener, IPPROTO_TCP, TCP_NODELAY, 1);  // Connections inherit it.
  if (is_ipv6) set_socket_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  SocketAddress bound;
  if (bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), bound.get(), &bound.size) != 0) {
    refuse(std::generic_category().message(errno));
  }
  address.port = static_cast<std::uint16_t>(std::stoi(bound.host_and_port().second));
  return listener;
}

void log_lost_client(const ClientSocket& socket, const ConnectionLost& error) {
  write_log(LogLevel::kDebug, "no request arrived",
            {{"client", socket.address()}, {"error", error.what()}});
}

}  // namespace

std::size_t most_waiting_connections() {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::clamp<std::size_t>(descriptors.rlim_cur / 4, 1, 256);
}

int millis_until(Instant deadline) {
  const auto left = std::max<Duration>(deadline - std::chrono::steady_clock::now(), {});
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
}

Reception::Reception(std::vector<ListenAddress> addresses, Options options)
    : addresses_(std::move(addresses)), options_(std::move(options)) {
  for (ListenAddress& address : addresses_) listeners_.push_back(listen_on(address));
}

void Reception::run(int stop) {
  for (;;) {
    const Instant before = std::chrono::steady_clock::now();
    std::vector<pollfd> watched = {{.fd = stop, .events = POLLIN}};
    for (const WaitingClient& client : clients_) watched.push_back(client.socket->awaited());
    if (before >= resting_until_) {
      for (const auto& listener : listeners_) watched.push_back({listener.get(), POLLIN});
    }
    if (poll(watched.data(), watched.size(), millis_to_sleep(before)) < 0 && errno != EINTR) {
      // The limit on descriptors was lowered below their number, or the kernel lacks memory.
      clients_.clear();
      resting_until_ = before + kRestAfterFailure;
      continue;
    }
    if (watched.front().revents != 0) return;

    const Instant now = std::chrono::steady_clock::now();
    auto entry = watched.begin() + 1;
    for (auto client = clients_.begin(); client != clients_.end(); ++entry) {
      const bool finished = entry->revents != 0 && read_from(*client);
      client = finished || now >= client->deadline ? clients_.erase(client) : ++client;
    }
    for (; entry != watched.end(); ++entry) {
      if (entry->revents != 0) accept_from(entry->fd);
    }
  }
}

int Reception::millis_to_sleep(Instant now) const {
  Instant wake = now < resting_until_ ? resting_until_ : Instant::max();
  if (!clients_.empty()) wake = std::min(wake, clients_.front().deadline);
  return wake == Instant::max() ? -1 : millis_until(wake);
}

// Where room is short, the client that has had longest to send its request makes way.
void Reception::accept_from(int listener) {
  SocketAddress peer;
  FileDescriptor accepted(accept4(listener, peer.get(), &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const int error = errno;
  const Instant now = std::chrono::steady_clock::now();
  if (!accepted.is_open()) {
    if (error == EAGAIN || error == ECONNABORTED) return;
    if (!clients_.empty()) return clients_.pop_front();
    problems_.update(std::generic_category().message(error));
    resting_until_ = now + kRestAfterFailure;
    return;
  }
  problems_.update("");
  if (clients_.size() >= most_waiting_connections()) clients_.pop_front();
  auto socket = std::make_unique<ClientSocket>(std::move(accepted), peer.host_and_port().first);
  try {
    options_.on_accept(*socket);
  } catch (const ConnectionLost& lost) {
    return log_lost_client(*socket, lost);
  }
  clients_.push_back({std::move(socket), now + options_.patience});
}

bool Reception::read_from(WaitingClient& client) const {
  std::array<char, 4096> buffer{};
  try {
    while (const std::size_t size = client.socket->read(buffer)) {
      client.received.append(buffer.data(), size);
      if (std::optional<ParsedRequest> request = parse_request(client.received)) {
        options_.on_request(std::move(client.socket), std::move(*request));
        return true;
      }
    }
    return false;
  } catch (const ConnectionLost& error) {
    log_lost_client(*client.socket, error);
    return true;
  }
}

}  // namespace ibfabric
