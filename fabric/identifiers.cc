#include "fabric/identifiers.h"

#include <fmt/format.h>

#include <charconv>

namespace ibfabric {

std::string format_guid(Guid guid) { return fmt::format("{:#018x}", guid); }

std::optional<Guid> parse_guid(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  Guid guid = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), guid, 16);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return guid;
}

}  // namespace ibfabric
