#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ibfabric {

// Rises only with a change that older releases cannot skip. The envelope itself never changes.
inline constexpr std::uint32_t kStateVersion = 2;

struct StateEnvelope {
  std::uint32_t version = 0;
  std::string_view payload;
};

// The bytes that go before the payload in a state file.
std::string state_header(const StateEnvelope& envelope);

// Throws InputError when the file is damaged. The version may be any.
StateEnvelope open_state_envelope(std::string_view file);

}  // namespace ibfabric
