#include "exporter/api/json.h"

#include <nlohmann/json.hpp>

namespace ibfabric {

std::string json_text(const ApiJson& value) {
  return value.dump(-1, ' ', false, ApiJson::error_handler_t::replace);
}

HttpResponse api_response(std::string_view content_type) {
  return {.content_type = std::string(content_type),
          .headers = {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}}};
}

HttpResponse json_response(const ApiJson& value) {
  HttpResponse response = api_response(kJsonContentType);
  response.body = json_text(value) + '\n';
  return response;
}

ApiJson number_or_null(std::optional<double> number) {
  return number ? ApiJson(*number) : ApiJson();
}

ApiJson end_json(PortKey port, std::string_view node_name) {
  if (!port.known()) return nullptr;
  return {{"guid", format_guid(port.guid)}, {"port", port.port}, {"name", node_name}};
}

}  // namespace ibfabric
