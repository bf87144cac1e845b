#include "exporter/http/message.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "collectors/text/text_file.h"

namespace ibfabric {

std::string HttpRequest::header(std::string_view lower_case_name) const {
  std::string joined;
  for (const auto& [name, value] : headers) {
    if (name == lower_case_name) joined += (joined.empty() ? "" : ",") + value;
  }
  return joined;
}

std::vector<std::string> HttpRequest::parameters(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& field : query) {
    if (field.first == name) values.push_back(field.second);
  }
  return values;
}

std::optional<std::string> HttpRequest::parameter(std::string_view name) const {
  const auto values = parameters(name);
  if (values.size() > 1) throw BadRequest(fmt::format("{} is given twice; give it once", name));
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<unsigned> HttpRequest::number(std::string_view name, unsigned lowest,
                                            unsigned highest) const {
  const auto text = parameter(name);
  if (!text) return std::nullopt;
  const auto value = parse_number<unsigned>(*text);
  if (!value || *value < lowest || *value > highest) {
    throw BadRequest(fmt::format("{} is {}; give a whole number from {} to {}", name,
                                 excerpt(*text), lowest, highest));
  }
  return value;
}

void HttpRequest::allow_parameters(std::initializer_list<std::string_view> names) const {
  for (const auto& field : query) {
    if (std::ranges::find(names, field.first) != names.end()) continue;
    throw BadRequest(fmt::format("unknown parameter {}; {} takes {}", excerpt(field.first), path,
                                 names.size() == 0 ? "none" : listed(names)));
  }
}

HttpResponse text_response(int status, std::string_view message) {
  return {.status = status, .body = without_controls(message) + '\n'};
}

std::string listed(const std::vector<std::string_view>& words) {
  return fmt::format("{}", fmt::join(words, ", "));
}

}  // namespace ibfabric
