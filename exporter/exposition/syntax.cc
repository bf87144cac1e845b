#include "exporter/exposition/syntax.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cmath>

namespace ibfabric {
namespace {

char* put_escaped(char* out, std::string_view text, bool escape_quotes) {
  for (const char c : text) {
    if (c == '\\' || c == '\n' || (c == '"' && escape_quotes)) *out++ = '\\';
    *out++ = c == '\n' ? 'n' : c;
  }
  return out;
}

}  // namespace

char* put_label(char* out, std::string_view name, std::string_view value) {
  out = std::ranges::copy(name, out).out;
  *out++ = '=';
  *out++ = '"';
  if (utf8::is_valid(value.begin(), value.end())) {
    out = put_escaped(out, value, true);
  } else {
    thread_local std::string repaired;
    repaired.clear();
    utf8::replace_invalid(value.begin(), value.end(), std::back_inserter(repaired));
    out = put_escaped(out, repaired, true);
  }
  *out++ = '"';
  *out++ = ',';
  return out;
}

char* put_double(char* out, double value) {
  if (std::isnan(value)) return std::copy_n("NaN", 3, out);
  if (std::isinf(value)) return std::copy_n(value > 0 ? "+Inf" : "-Inf", 4, out);
  return fmt::format_to(out, "{}", value);
}

std::string family_header(Format format, std::string_view name, std::string_view type,
                          std::string_view help) {
  if (format == Format::kText) {
    if (type == "info") type = "gauge";
  } else if (type == "counter" || type == "info") {
    // OpenMetrics names the family without its samples' suffix, and insists on that suffix.
    const std::string_view suffix = type == "counter" ? "_total" : "_info";
    if (name.ends_with(suffix)) {
      name.remove_suffix(suffix.size());
    } else {
      type = "unknown";
    }
  }
  std::string escaped(2 * help.size(), '\0');
  escaped.resize(put_escaped(escaped.data(), help, format == Format::kOpenMetrics) -
                 escaped.data());
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, escaped, type);
}

}  // namespace ibfabric
