#pragma once

#include <cstdint>

namespace ibfabric {

// A hardware counter and the monotonic total made from it. Every total in the exporter grows
// through this type; its owner decides which readings deserve belief.
struct RunningTotal {
  std::uint64_t last = 0;  // Only ever a value that was observed.
  std::uint64_t total = 0;

  // Registers stick rather than wrap, so a lower value has been counted up from zero.
  constexpr std::uint64_t step_to(std::uint64_t raw) const {
    return raw >= last ? raw - last : raw;
  }

  constexpr void advance(std::uint64_t raw, std::uint64_t step) {
    last = raw;
    total = saturating_add(total, step);
  }
  // Follows the register without counting anything.
  constexpr void rebase(std::uint64_t raw) { last = raw; }

  static constexpr std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) {
    return a + b < a ? ~std::uint64_t{0} : a + b;
  }
};

// Turns 4-byte words into bytes without ever wrapping.
constexpr std::uint64_t scaled(std::uint64_t value, std::uint64_t scale) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(value, scale, &product) ? ~std::uint64_t{0} : product;
}

}  // namespace ibfabric
