#include "exporter/http/negotiation.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

#include "collectors/text/text_file.h"

namespace ibfabric {
namespace {

struct Preference {
  std::string name;
  std::string version;
  double weight = 1;
};

std::vector<Preference> parse_preferences(std::string_view header) {
  const std::string lower = lower_case(header);
  std::vector<Preference> preferences;
  for (std::string_view rest = lower; !rest.empty();) {
    std::string_view entry = take_until(rest, ',');
    Preference preference{.name = std::string(trim(take_until(entry, ';')))};
    while (!entry.empty()) {
      std::string_view parameter = take_until(entry, ';');
      const std::string_view key = trim(take_until(parameter, '='));
      std::string value(trim(parameter));
      std::erase(value, '"');
      if (key == "version") preference.version = value;
      if (key == "q") std::from_chars(value.data(), value.data() + value.size(), preference.weight);
    }
    preferences.push_back(std::move(preference));
  }
  return preferences;
}

// The weight of the first of `names` that is listed, so those go from specific to general.
double weight_of(const std::vector<Preference>& preferences,
                 std::initializer_list<std::string_view> names, std::string_view version = "") {
  for (const std::string_view name : names) {
    std::optional<double> best;
    for (const Preference& preference : preferences) {
      if (preference.name != name) continue;
      if (!preference.version.empty() && preference.version != version) continue;
      best = std::max(best.value_or(0), preference.weight);
    }
    if (best) return *best;
  }
  return 0;
}

}  // namespace

Format choose_format(std::string_view accept) {
  const auto preferences = parse_preferences(accept);
  const double open_metrics = weight_of(preferences, {"application/openmetrics-text"}, "1.0.0");
  const double text = weight_of(preferences, {"text/plain", "text/*", "*/*"}, "0.0.4");
  return open_metrics > 0 && open_metrics >= text ? Format::kOpenMetrics : Format::kText;
}

bool accepts_gzip(std::string_view accept_encoding) {
  const auto preferences = parse_preferences(accept_encoding);
  const double gzip = weight_of(preferences, {"gzip", "x-gzip", "*"});
  return gzip > 0 && gzip >= weight_of(preferences, {"identity", "*"});
}

}  // namespace ibfabric
