#include "exporter/http/connection.h"

#include <civetweb.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "collectors/text/text_file.h"
#include "exporter/exposition/gzip.h"
#include "exporter/http/negotiation.h"

namespace ibfabric {
namespace {

// civetweb times each stall and not the response, so the deadline is checked between slices.
constexpr std::size_t kSliceBytes = std::size_t{64} << 10;
constexpr std::size_t kChunkPrefixBytes = 6;  // Four hex digits and a line end.
static_assert(kSliceBytes - kChunkPrefixBytes <= 0xFFFF);
constexpr std::size_t kShortestCompressedBody = 1024;

std::string url_decoded(std::string_view text) {
  std::string decoded(text.size() + 1, '\0');
  decoded.resize(mg_url_decode(text.data(), static_cast<int>(text.size()), decoded.data(),
                               static_cast<int>(decoded.size()), 1));
  return decoded;
}

HttpRequest read_request(const mg_request_info& info) {
  HttpRequest request{.method = info.request_method, .path = info.local_uri};
  if (info.query_string != nullptr) request.query = parse_query(info.query_string);
  for (const mg_header& header : std::span(info.http_headers).first(info.num_headers)) {
    request.headers.emplace_back(lower_case(header.name), header.value);
  }
  return request;
}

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

HttpFields parse_query(std::string_view query) {
  HttpFields fields;
  while (!query.empty()) {
    const std::string_view field = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(field.size() + 1, query.size()));
    if (field.empty()) continue;
    const std::string_view name = field.substr(0, field.find('='));
    fields.emplace_back(url_decoded(name),
                        url_decoded(field.substr(std::min(name.size() + 1, field.size()))));
  }
  return fields;
}

Connection::Connection(mg_connection* connection, Instant deadline)
    : connection_(connection),
      deadline_(deadline),
      request_(read_request(*mg_get_request_info(connection))),
      chunked_(std::string_view(mg_get_request_info(connection)->http_version) != "1.0") {
  // Otherwise civetweb would wait for the rest of a request body, with no deadline.
  mg_disable_connection_keep_alive(connection);
}

void Connection::send(HttpResponse response) {
  if (accepts_gzip(request_.header("accept-encoding"))) compress(response);
  send_head(response);
  if (request_.method == "HEAD") return;
  response.stream ? send_stream(response.stream) : write(response.body);
}

void Connection::send_head(const HttpResponse& response) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nVary: Accept-Encoding\r\nConnection: close\r\n",
      response.status, mg_get_response_code_text(connection_, response.status),
      response.content_type);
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
  while (!bytes.empty()) {
    if (std::chrono::steady_clock::now() >= deadline_) {
      throw ConnectionLost("the response took longer than --web.response-timeout");
    }
    const std::string_view slice = bytes.substr(0, kSliceBytes);
    if (mg_write(connection_, slice.data(), slice.size()) != static_cast<int>(slice.size())) {
      throw ConnectionLost("the client left or stopped reading");
    }
    bytes.remove_prefix(slice.size());
  }
}

}  // namespace ibfabric
