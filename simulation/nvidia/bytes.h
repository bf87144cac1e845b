#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace nvidia_device {

// Big-endian numbers and text, at byte offsets.
struct Bytes {
  std::span<std::uint8_t> all;

  Bytes from(int offset) const { return {all.subspan(offset)}; }

  std::uint64_t get(int offset, int size) const {
    std::uint64_t value = 0;
    for (const std::uint8_t byte : all.subspan(offset, size)) value = value << 8 | byte;
    return value;
  }

  void put(int offset, int size, std::uint64_t value) const {
    for (int i = offset + size - 1; i >= offset; --i, value >>= 8) all[i] = value & 0xFF;
  }

  void put_text(int offset, int size, std::string_view text, char padding = 0) const {
    std::fill_n(&all[offset], size, padding);
    std::ranges::copy(text.substr(0, size), &all[offset]);
  }
};

}  // namespace nvidia_device
