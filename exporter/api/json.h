#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "exporter/http/message.h"
#include "fabric/identifiers.h"

namespace ibfabric {

using ApiJson = nlohmann::json;

inline constexpr std::string_view kJsonContentType = "application/json";

// A response that is never cached, and never taken for another type than it says.
HttpResponse api_response(std::string_view content_type);
HttpResponse json_response(const ApiJson& value);

// Repairs invalid UTF-8.
std::string json_text(const ApiJson& value);
ApiJson number_or_null(std::optional<double> number);
// One end of a link, or null if it is unknown.
ApiJson end_json(PortKey port, std::string_view node_name);

}  // namespace ibfabric
