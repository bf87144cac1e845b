#pragma once

#include <optional>
#include <string_view>

#include "exporter/http/message.h"

namespace ibfabric {

struct ParsedRequest {
  HttpRequest request;
  bool takes_chunks = false;            // HTTP/1.0 has none.
  std::optional<HttpResponse> refusal;  // For a malformed request, or one past 16 KiB.
};

// Nothing while `bytes` are only the start of a request. A body is awaited, and then dropped.
std::optional<ParsedRequest> parse_request(std::string_view bytes);

// What follows the "?" of a URL.
HttpFields parse_query(std::string_view query);

// "Not Found" for 404.
std::string_view status_phrase(int status);

}  // namespace ibfabric
