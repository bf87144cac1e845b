#include "exporter/http/request_parser.h"

#include <algorithm>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>

#include "collectors/text/text_file.h"

namespace ibfabric {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t kLongestRequest = std::size_t{16} << 10;

// A "%" without two hex digits stays as it is.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool is_escape = text.size() >= 3 && text.front() == '%' &&
                           std::from_chars(&text[1], &text[2] + 1, byte, 16).ptr == &text[2] + 1;
    decoded += is_escape ? static_cast<char>(byte) : text.front();
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::string form_decoded(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return percent_decoded(spaced);
}

std::string path_of(std::string_view target) {
  // Clients that take us for a proxy send "http://host/path".
  if (const std::size_t host = target.find("://");
      !target.starts_with('/') && host != std::string_view::npos) {
    target.remove_prefix(std::min(target.find('/', host + 3), target.size()));
  }
  // A proxy's prefix that ends in a slash gives "//metrics".
  while (target.starts_with("//")) target.remove_prefix(1);
  return percent_decoded(target);
}

HttpRequest to_request(const http::request_header<>& head) {
  const std::string target(head.target());
  const std::size_t mark = target.find('?');
  HttpRequest request{.method = std::string(head.method_string()),
                      .path = path_of(target.substr(0, mark))};
  if (mark != std::string::npos) request.query = parse_query(target.substr(mark + 1));
  for (const auto& field : head) {
    request.headers.emplace_back(lower_case(std::string(field.name_string())),
                                 std::string(field.value()));
  }
  return request;
}

}  // namespace

std::optional<ParsedRequest> parse_request(std::string_view bytes) {
  http::request_parser<http::string_body> parser;
  parser.eager(true);
  parser.header_limit(kLongestRequest);
  parser.body_limit(kLongestRequest);
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(bytes.data(), std::min(bytes.size(), kLongestRequest)), error);
  if (parser.is_done()) return {{to_request(parser.get()), parser.get().version() > 10}};
  if (bytes.size() >= kLongestRequest || error == http::error::body_limit) {
    return {{.refusal = text_response(413, "The request is longer than 16 KiB.")}};
  }
  if (!error || error == http::error::need_more) return std::nullopt;
  return {{.refusal = text_response(400, "Malformed request: " + error.message() + ".")}};
}

HttpFields parse_query(std::string_view query) {
  HttpFields fields;
  while (!query.empty()) {
    const std::string_view field = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(field.size() + 1, query.size()));
    if (field.empty()) continue;
    const std::string_view name = field.substr(0, field.find('='));
    fields.emplace_back(form_decoded(name),
                        form_decoded(field.substr(std::min(name.size() + 1, field.size()))));
  }
  return fields;
}

std::string_view status_phrase(int status) {
  const auto phrase = http::obsolete_reason(static_cast<http::status>(status));
  return {phrase.data(), phrase.size()};
}

}  // namespace ibfabric
