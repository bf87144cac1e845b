#include "exporter/settings/setting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "collectors/text/text_file.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

struct TimeUnit {
  std::string_view suffix;
  Duration length;
};
constexpr auto kTimeUnits = std::to_array<TimeUnit>({{"w", std::chrono::weeks(1)},
                                                     {"d", std::chrono::days(1)},
                                                     {"h", std::chrono::hours(1)},
                                                     {"m", std::chrono::minutes(1)},
                                                     {"s", std::chrono::seconds(1)},
                                                     {"ms", std::chrono::milliseconds(1)}});
constexpr double kLongestNanoseconds = 1e18;  // 31 years; the sum of one for each unit still fits.

[[noreturn]] void refuse_value(std::string_view word, std::string_view expected) {
  throw InputError(fmt::format("cannot be {}; write {}", excerpt(word), expected));
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string describe(const Setting& setting) {
  const std::string& range = setting.binding.range;
  return range.empty() ? setting.help : fmt::format("{} From {}.", setting.help, range);
}

Words wrap_words(std::string_view text, std::size_t width) {
  Words lines;
  while (!text.empty()) {
    const std::string_view word = take_word(text);
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.emplace_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

std::string yaml_spelling(std::string_view name) {
  std::string spelling(name);
  std::ranges::replace(spelling, '-', '_');
  return spelling;
}

std::string flag_spelling(std::string_view name) {
  std::string spelling(name);
  std::ranges::replace(spelling, '_', '-');
  return spelling;
}

const Setting* nearest_setting(std::span<const Setting> table, std::string_view name) {
  constexpr std::size_t kLongestName = 80;
  constexpr std::size_t kMostTypos = 3;
  const std::string wanted = yaml_spelling(lower_case(name.substr(0, kLongestName)));
  const Setting* nearest = nullptr;
  std::size_t least = std::min(kMostTypos, wanted.size() / 2) + 1;
  for (const Setting& setting : table) {
    const std::string known = yaml_spelling(setting.name);
    std::size_t distance = edit_distance(wanted, known);
    if (known.starts_with(wanted + '_') || known.ends_with('.' + wanted)) distance = 0;
    if (distance < least) std::tie(nearest, least) = std::pair(&setting, distance);
  }
  return nearest;
}

std::optional<Duration> parse_duration(std::string_view text) {
  if (text.empty()) return std::nullopt;
  if (text == "0") return Duration{};
  Duration total{};
  std::span<const TimeUnit> units = kTimeUnits;  // Each once, longest first.
  while (!text.empty()) {
    double count = 0;
    const auto [end, error] =
        std::from_chars(text.data(), text.data() + text.size(), count, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;
    text = trim(text.substr(static_cast<std::size_t>(end - text.data())));
    const std::string_view suffix = text.substr(0, text.find_first_not_of("wdhms"));
    const auto unit = std::ranges::find(units, suffix, &TimeUnit::suffix);
    if (unit == units.end()) return std::nullopt;
    const double nanoseconds = count * static_cast<double>(unit->length.count());
    if (std::isnan(count) || count < 0 || nanoseconds > kLongestNanoseconds) return std::nullopt;
    total += Duration(std::llround(nanoseconds));
    units = {unit + 1, units.end()};
    text = trim(text.substr(suffix.size()));
  }
  return total;
}

std::string format_duration(Duration duration) {
  if (duration == Duration{}) return "0s";
  for (const auto& [suffix, length] : std::span(kTimeUnits).subspan(1)) {
    if (duration % length == Duration{}) return fmt::format("{}{}", duration / length, suffix);
  }
  return fmt::format("{}ms", to_seconds(duration) * 1000);
}

std::optional<std::uint64_t> parse_whole_number(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  return hex ? parse_number<std::uint64_t>(text.substr(2), 16) : parse_number<std::uint64_t>(text);
}

Binding bind_switch(std::function<bool()> get, std::function<void(bool)> set) {
  return {.type = "true|false",
          .set =
              [set = std::move(set)](const Words& words) {
                const std::string word = lower_case(words.front());
                const bool on = word == "true" || word == "yes" || word == "on" || word == "1";
                if (!on && word != "false" && word != "no" && word != "off" && word != "0") {
                  refuse_value(words.front(), "true or false");
                }
                set(on);
              },
          .get = [get = std::move(get)] { return Words{get() ? "true" : "false"}; },
          .shape = Binding::Shape::kSwitch};
}

Binding bind_switch(bool& variable) {
  return bind_switch([&variable] { return variable; }, [&variable](bool on) { variable = on; });
}

Binding bind_text(std::string& variable, std::string type) {
  return {.type = std::move(type),
          .set = [&variable](const Words& words) { variable = words.front(); },
          .get = [&variable] { return Words{variable}; }};
}

Binding bind_path(std::filesystem::path& variable, std::string type) {
  return {.type = std::move(type),
          .set = [&variable](const Words& words) { variable = words.front(); },
          .get = [&variable] { return Words{variable.string()}; },
          .shape = Binding::Shape::kPath};
}

Binding bind_list(Words& variable, std::string type) {
  return {.type = std::move(type),
          .set = [&variable](const Words& words) { variable = words; },
          .get = [&variable] { return variable; },
          .shape = Binding::Shape::kList};
}

Binding bind_duration(Duration& variable, Duration lowest, Duration highest) {
  const std::string range =
      fmt::format("{} to {}", format_duration(lowest), format_duration(highest));
  return {.type = "DURATION",
          .range = range,
          .set =
              [=, &variable](const Words& words) {
                const std::optional<Duration> value = parse_duration(words.front());
                if (!value || *value < lowest || *value > highest) {
                  refuse_value(
                      words.front(),
                      fmt::format("a duration from {}, with its unit (ms, s, m, h or d)", range));
                }
                variable = *value;
              },
          .get = [&variable] { return Words{format_duration(variable)}; }};
}

Binding bind_number(std::function<std::uint64_t()> get, std::function<void(std::uint64_t)> set,
                    std::uint64_t lowest, std::uint64_t highest, Base base) {
  const auto show = [base](std::uint64_t number) {
    return base == Base::kHex ? fmt::format("{:#06x}", number) : std::to_string(number);
  };
  const std::string range = fmt::format("{} to {}", show(lowest), show(highest));
  return {.type = "NUMBER",
          .range = range,
          .set =
              [=, set = std::move(set)](const Words& words) {
                const std::string word = lower_case(words.front());
                const std::optional<std::uint64_t> value = parse_whole_number(word);
                // A key such as 8001, read as decimal, would silently be another one.
                if (base == Base::kHex && !word.starts_with("0x")) {
                  refuse_value(words.front(), fmt::format("hex with its 0x, from {}", range));
                }
                if (!value || *value < lowest || *value > highest) {
                  refuse_value(words.front(), fmt::format("a whole number from {}", range));
                }
                set(*value);
              },
          .get = [show, get = std::move(get)] { return Words{show(get())}; }};
}

Binding bind_choice(std::function<std::size_t()> get, std::function<void(std::size_t)> set,
                    const Words& names) {
  return {.type = fmt::format("{}", fmt::join(names, "|")),
          .set =
              [names, set = std::move(set)](const Words& words) {
                const auto name =
                    std::ranges::find(names, flag_spelling(lower_case(words.front())));
                if (name == names.end()) {
                  refuse_value(words.front(), fmt::format("one of {}", fmt::join(names, ", ")));
                }
                set(static_cast<std::size_t>(name - names.begin()));
              },
          .get = [names, get = std::move(get)] { return Words{names[get()]}; }};
}

}  // namespace ibfabric
