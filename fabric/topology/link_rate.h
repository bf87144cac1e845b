#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace ibfabric {

// In rising order of rate.
enum class Speed : std::uint8_t {
  kUnknown,
  kSdr,
  kDdr,
  kQdr,
  kFdr10,
  kFdr,
  kEdr,
  kHdr,
  kNdr,
  kXdr
};
enum class Width : std::uint8_t { kUnknown, k1x, k2x, k4x, k8x, k12x };

// Sets of the above: bit n stands for the enumerator of value n.
using SpeedSet = std::uint16_t;
using WidthSet = std::uint8_t;

template <class Enum>
constexpr unsigned bit_of(Enum value) {
  return 1U << static_cast<unsigned>(value);
}

// kUnknown for an empty set.
Speed fastest(SpeedSet speeds);
Width widest(WidthSet widths);

// "HDR", "4x", or "unknown".
std::string_view name_of(Speed speed);
std::string_view name_of(Width width);

// The reverse of name_of(), in either case. kUnknown for any other text.
Speed speed_named(std::string_view name);
Width width_named(std::string_view name);

// Usable data rate, after line coding.
std::optional<std::uint64_t> bytes_per_second(Width width, Speed speed);

}  // namespace ibfabric
