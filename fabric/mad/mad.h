#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "fabric/identifiers.h"

namespace ibfabric {

// Where a big-endian field lies, in bits from the start of its attribute.
struct BitField {
  std::uint16_t offset = 0;
  std::uint8_t width = 0;

  constexpr std::uint64_t highest() const {
    return width == 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << width) - 1;
  }
};

constexpr BitField at_byte(int byte, int width, int first_bit = 0) {
  return {static_cast<std::uint16_t>(byte * 8 + first_bit), static_cast<std::uint8_t>(width)};
}

using Payload = std::span<const std::uint8_t>;

std::uint64_t read_field(Payload bytes, BitField field);
void write_field(std::span<std::uint8_t> bytes, BitField field, std::uint64_t value);

enum class QueuePair : std::uint8_t { kSubnetManagement = 0, kGeneralServices = 1 };

struct MadClass {
  std::string_view name;  // The class label of the exporter's own metrics.
  std::uint8_t id;
  QueuePair queue_pair;
  bool carries_m_key;
};

// The only classes that are ever sent. Each has a window of its own.
inline constexpr auto kMadClasses = std::to_array<MadClass>({
    {"subnet", 0x81, QueuePair::kSubnetManagement, true},
    {"performance", 0x04, QueuePair::kGeneralServices, false},
});
inline constexpr std::size_t kSubnetClass = 0;
inline constexpr std::size_t kPerformanceClass = 1;

enum class Method : std::uint8_t { kGet = 0x01, kSet = 0x02, kResponse = 0x81 };

enum class SubnetAttribute : std::uint16_t {
  kNodeDescription = 0x10,
  kNodeInfo = 0x11,
  kSwitchInfo = 0x12,
  kPortInfo = 0x15,
  kSlToVlTable = 0x17,
  kSmInfo = 0x20,
  kPortInfoExtended = 0x33,
  kMellanoxPortInfo = 0xFF90,
};

enum class PerformanceAttribute : std::uint16_t {
  kClassPortInfo = 0x01,
  kPortSamplesControl = 0x10,
  kPortCounters = 0x12,
  kPortRcvErrorDetails = 0x15,
  kPortXmitDiscardDetails = 0x16,
  kPortVlXmitWait = 0x1C,
  kPortCountersExtended = 0x1D,
  kPortExtendedSpeeds = 0x1F,
  kPortXmitDataSl = 0x36,
  kPortRcvDataSl = 0x37,
};

// The output port at each hop from the local port. Empty addresses the local port itself.
using Route = std::vector<PortNumber>;
inline constexpr std::size_t kMaxHops = 63;

// One management datagram, as it is on the wire.
struct Mad {
  static constexpr std::size_t kSize = 256;
  static constexpr std::size_t kPayloadOffset = 64;

  static Mad performance(Method method, PerformanceAttribute attribute, PortNumber port);
  // Subnet management is only ever read, and only by directed route: XDR fabrics may leave
  // LID-routed SMPs unanswered.
  static Mad subnet_get(SubnetAttribute attribute, std::uint32_t modifier, const Route& route = {});

  // Its position in kMadClasses, or that table's size for any other class.
  std::size_t mad_class() const {
    return static_cast<std::size_t>(std::ranges::find(kMadClasses, bytes[1], &MadClass::id) -
                                    kMadClasses.begin());
  }
  bool is_subnet() const { return mad_class() == kSubnetClass; }
  Method method() const { return static_cast<Method>(bytes[3]); }
  // Without the direction bit of directed-route replies.
  std::uint16_t status() const;
  std::uint16_t attribute() const;
  // The low half: the kernel owns the high one.
  std::uint32_t transaction() const;
  void set_transaction(std::uint32_t id);
  void set_m_key(std::uint64_t key);
  void set_route(const Route& route);

  Payload payload() const { return Payload(bytes).subspan(kPayloadOffset); }
  std::uint64_t get(BitField field) const { return read_field(payload(), field); }
  void set(BitField field, std::uint64_t value) {
    write_field(std::span(bytes).subspan(kPayloadOffset), field, value);
  }

  std::array<std::uint8_t, kSize> bytes{};
};

}  // namespace ibfabric
