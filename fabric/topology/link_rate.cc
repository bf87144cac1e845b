#include "fabric/topology/link_rate.h"

#include <strings.h>

#include <array>
#include <bit>

namespace ibfabric {
namespace {

struct SpeedRow {
  std::string_view name;
  double data_bits_per_lane;
};

constexpr auto kSpeedRows = std::to_array<SpeedRow>({
    {"unknown", 0},
    {"SDR", 2e9},
    {"DDR", 4e9},
    {"QDR", 8e9},
    {"FDR10", 10e9},
    {"FDR", 14.0625e9 * 64 / 66},
    {"EDR", 25e9},
    {"HDR", 50e9},
    {"NDR", 100e9},
    {"XDR", 200e9},
});

struct WidthRow {
  std::string_view name;
  int lanes;
};

constexpr auto kWidthRows = std::to_array<WidthRow>(
    {{"unknown", 0}, {"1x", 1}, {"2x", 2}, {"4x", 4}, {"8x", 8}, {"12x", 12}});

unsigned highest_member(unsigned set, std::size_t members) {
  return static_cast<unsigned>(std::bit_width((set & ((1U << members) - 1)) | 1U)) - 1;
}

// 0 if there is none.
std::size_t row_named(const auto& rows, std::string_view name) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].name.size() == name.size() &&
        strncasecmp(rows[i].name.data(), name.data(), name.size()) == 0)
      return i;
  }
  return 0;
}

}  // namespace

Speed fastest(SpeedSet speeds) {
  return static_cast<Speed>(highest_member(speeds, kSpeedRows.size()));
}

Width widest(WidthSet widths) {
  return static_cast<Width>(highest_member(widths, kWidthRows.size()));
}

std::string_view name_of(Speed speed) { return kSpeedRows[static_cast<std::size_t>(speed)].name; }

std::string_view name_of(Width width) { return kWidthRows[static_cast<std::size_t>(width)].name; }

Speed speed_named(std::string_view name) { return static_cast<Speed>(row_named(kSpeedRows, name)); }

Width width_named(std::string_view name) { return static_cast<Width>(row_named(kWidthRows, name)); }

std::optional<std::uint64_t> bytes_per_second(Width width, Speed speed) {
  if (width == Width::kUnknown || speed == Speed::kUnknown) return std::nullopt;
  return static_cast<std::uint64_t>(kSpeedRows[static_cast<std::size_t>(speed)].data_bits_per_lane *
                                    kWidthRows[static_cast<std::size_t>(width)].lanes / 8);
}

}  // namespace ibfabric
