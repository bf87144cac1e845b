#include "exporter/http/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "exporter/exposition/gzip.h"
#include "exporter/http/negotiation.h"
#include "exporter/http/reception.h"

namespace ibfabric {
namespace {

// The limits are checked between slices.
constexpr std::size_t kSliceBytes = std::size_t{64} << 10;
constexpr std::size_t kChunkPrefixBytes = 6;  // Four hex digits and a line end.
static_assert(kSliceBytes - kChunkPrefixBytes <= 0xFFFF);
constexpr std::size_t kShortestCompressedBody = 1024;

void compress(HttpResponse& response) {
  if (!response.stream && response.body.size() < kShortestCompressedBody) return;
  const auto& name = &HttpFields::value_type::first;
  if (std::ranges::count(response.headers, std::string("Content-Encoding"), name) != 0) return;
  response.headers.emplace_back("Content-Encoding", "gzip");
  response.stream = [plain = std::move(response.stream),
                     body = std::move(response.body)](const Output& output) {
    GzipStream stream(output);
    const Output add = [&](std::string_view text) { stream.add(text); };
    plain ? plain(add) : add(body);
    stream.finish();
  };
}

}  // namespace

void Connection::send(HttpResponse response) {
  if (accepts_gzip(request_.header("accept-encoding"))) compress(response);
  send_head(response);
  if (request_.method == "HEAD") return;
  response.stream ? send_stream(response.stream) : write(response.body);
}

void Connection::send_head(const HttpResponse& response) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nVary: Accept-Encoding\r\nConnection: close\r\n",
      response.status, status_phrase(response.status), response.content_type);
  for (const auto& [name, value] : response.headers) head += fmt::format("{}: {}\r\n", name, value);
  if (!response.stream) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  } else if (chunked_) {
    head += "Transfer-Encoding: chunked\r\n";
  }
  write(head + "\r\n");
}

// Each chunk goes out in one write, with its length before it and its line end after.
void Connection::send_stream(const std::function<void(const Output&)>& stream) {
  const std::size_t prefix = chunked_ ? kChunkPrefixBytes : 0;
  const std::size_t full = kSliceBytes - 2;
  std::string chunk(prefix, '0');
  const auto send_chunk = [&] {
    if (chunked_) {
      fmt::format_to(chunk.begin(), "{:04x}\r\n", chunk.size() - prefix);
      chunk += "\r\n";
    }
    write(chunk);
    chunk.resize(prefix);
  };
  stream([&](std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, full - chunk.size());
      chunk += part;
      bytes.remove_prefix(part.size());
      if (chunk.size() == full) send_chunk();
    }
  });
  if (chunk.size() > prefix) send_chunk();
  if (chunked_) write("0\r\n\r\n");
}

void Connection::write(std::string_view bytes) {
  pollfd awaited{.fd = socket_.awaited().fd, .events = POLLOUT};
  while (!bytes.empty()) {
    wait_for(awaited);
    const std::size_t written = socket_.write(bytes.substr(0, kSliceBytes));
    awaited.events = written == 0 ? socket_.awaited().events : short{POLLOUT};
    bytes.remove_prefix(written);
  }
}

void Connection::wait_for(pollfd socket) const {
  const Instant limit =
      std::min<Instant>(limits_.deadline, std::chrono::steady_clock::now() + limits_.longest_stall);
  std::array<pollfd, 2> watched = {socket, {.fd = limits_.stop, .events = POLLIN}};
  while (poll(watched.data(), watched.size(), millis_until(limit)) < 0 && errno == EINTR) continue;
  if (watched[1].revents != 0) throw ConnectionLost("the exporter is stopping");
  if (std::chrono::steady_clock::now() >= limits_.deadline) {
    throw ConnectionLost("the response took longer than --web.response-timeout");
  }
  if (watched[0].revents == 0) throw ConnectionLost("the client stopped reading");
}

}  // namespace ibfabric
