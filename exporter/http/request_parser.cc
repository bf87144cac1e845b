#include "exporter/http/request_parser.h"

#include <civetweb.h>

#include <algorithm>
#include <span>

#include "collectors/text/text_file.h"

// From cmake/civetweb.cmake. It returns the length of the head, 0 if that is incomplete, or -1.
extern "C" int civetweb_parse_head(char* bytes, int size, mg_request_info* head);

namespace ibfabric {
namespace {

constexpr std::size_t kLongestRequest = std::size_t{16} << 10;

std::string url_decoded(std::string_view text, bool is_form) {
  std::string decoded(text.size() + 1, '\0');
  decoded.resize(mg_url_decode(text.data(), static_cast<int>(text.size()), decoded.data(),
                               static_cast<int>(decoded.size()), is_form ? 1 : 0));
  return decoded;
}

std::string path_of(std::string_view target) {
  // Clients that take us for a proxy send "http://host/path".
  if (const std::size_t host = target.find("://");
      !target.starts_with('/') && host != std::string_view::npos) {
    target.remove_prefix(std::min(target.find('/', host + 3), target.size()));
  }
  // A proxy's prefix that ends in a slash gives "//metrics".
  while (target.starts_with("//")) target.remove_prefix(1);
  return url_decoded(target, false);
}

HttpRequest to_request(const mg_request_info& head) {
  std::string_view target = head.request_uri;
  HttpRequest request{.method = head.request_method, .path = path_of(take_until(target, '?'))};
  request.query = parse_query(target);
  for (const mg_header& header : std::span(head.http_headers).first(head.num_headers)) {
    request.headers.emplace_back(lower_case(header.name), trim(header.value));
  }
  return request;
}

ParsedRequest malformed() { return {.refusal = text_response(400, "Malformed request.")}; }

ParsedRequest too_long() {
  return {.refusal = text_response(413, "The request is longer than 16 KiB.")};
}

}  // namespace

std::optional<ParsedRequest> parse_request(std::string_view bytes) {
  std::string scratch(bytes.substr(0, kLongestRequest));  // civetweb cuts it into strings.
  mg_request_info head{};
  const int head_size =
      civetweb_parse_head(scratch.data(), static_cast<int>(scratch.size()), &head);
  if (head_size < 0) return malformed();
  if (head_size > 0) {
    HttpRequest request = to_request(head);
    const std::string length = request.header("content-length");
    const auto body_size = length.empty() ? 0 : parse_number<std::size_t>(length);
    if (!body_size) return malformed();
    if (*body_size > kLongestRequest) return too_long();
    const std::string_view body = bytes.substr(static_cast<std::size_t>(head_size));
    const bool is_chunked = !request.header("transfer-encoding").empty();
    if (is_chunked ? body.ends_with("0\r\n\r\n") : body.size() >= *body_size) {
      return {{std::move(request), std::string_view(head.http_version) != "1.0"}};
    }
  }
  if (bytes.size() >= kLongestRequest) return too_long();
  return std::nullopt;
}

HttpFields parse_query(std::string_view query) {
  HttpFields fields;
  while (!query.empty()) {
    std::string_view field = take_until(query, '&');
    if (field.empty()) continue;
    const std::string_view name = take_until(field, '=');
    fields.emplace_back(url_decoded(name, true), url_decoded(field, true));
  }
  return fields;
}

std::string_view status_phrase(int status) { return mg_get_response_code_text(nullptr, status); }

}  // namespace ibfabric
