#include "collectors/nvidia/optics.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace ibfabric::nvidia {
namespace {

std::string as_dbm(double watts) {
  return watts > 0 ? fmt::format("{:.1f} dBm", 10 * std::log10(watts * 1000)) : "dark";
}

struct Quantity {
  std::string_view name;
  Measurement Module::*measurement;
  std::string (*show)(double);
  bool is_light = false;
};

constexpr auto kQuantities = std::to_array<Quantity>({
    {"light out", &Module::transmit_watts, as_dbm, true},
    {"light in", &Module::receive_watts, as_dbm, true},
    {"temperature", &Module::celsius, [](double n) { return fmt::format("{:.0f} C", n); }},
    {"voltage", &Module::volts, [](double n) { return fmt::format("{:.2f} V", n); }},
    {"laser bias", &Module::bias_amperes,
     [](double n) { return fmt::format("{:.1f} mA", n * 1e3); }},
});

// Of the range between the limits.
constexpr double kRecoveryShare = 0.02;

}  // namespace

std::string judge_optics(const Module& module, int light_margin_percent, bool was_faulty) {
  for (const Quantity& quantity : kQuantities) {
    const auto& [values, limits] = module.*quantity.measurement;
    if (!limits) continue;
    const double recovery = was_faulty ? kRecoveryShare * (limits->high - limits->low) : 0;
    const double margin = quantity.is_light ? limits->low * light_margin_percent / 100 : 0;
    const Limits good{limits->low + margin + recovery, limits->high - recovery};
    for (std::size_t lane = 0; lane < values.size(); ++lane) {
      if (good.contain(values[lane])) continue;
      return fmt::format("{}{} is {}, limit {}", quantity.name,
                         values.size() > 1 ? fmt::format(" on lane {}", lane) : "",
                         quantity.show(values[lane]),
                         quantity.show(values[lane] < good.low ? limits->low : limits->high));
    }
  }
  return {};
}

}  // namespace ibfabric::nvidia
