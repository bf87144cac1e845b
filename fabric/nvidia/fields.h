#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "fabric/mad/mad.h"

namespace ibfabric::nvidia {

// As NVIDIA's layouts name a field: in the 32-bit word at `byte`, `width` bits from bit `shift` up.
constexpr BitField bits(int byte, int shift, int width) {
  return at_byte(byte, width, 32 - shift - width);
}

inline std::int16_t read_signed(Payload bytes, BitField field) {
  return static_cast<std::int16_t>(read_field(bytes, field));
}

// Printable ASCII, without the spaces and NULs that devices pad either end with.
inline std::string read_text(Payload bytes, std::size_t offset, std::size_t size) {
  const Payload field = bytes.subspan(offset, size);
  const auto first = std::ranges::find_if(field, [](auto c) { return c != 0 && c != ' '; });
  std::string text(first, std::find(first, field.end(), 0));
  text.erase(text.find_last_not_of(' ') + 1);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

}  // namespace ibfabric::nvidia
