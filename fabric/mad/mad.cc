#include "fabric/mad/mad.h"

#include <endian.h>

#include <algorithm>
#include <cstring>

namespace ibfabric {
namespace {

// These count from the start of the datagram.
constexpr BitField kStatus = at_byte(4, 16);
constexpr BitField kHopCount = at_byte(7, 8);
constexpr BitField kTransaction = at_byte(12, 32);
constexpr BitField kAttribute = at_byte(16, 16);
constexpr BitField kModifier = at_byte(20, 32);
constexpr BitField kMKey = at_byte(24, 64);
constexpr BitField kDirectedLids = at_byte(32, 32);
constexpr std::size_t kFirstHopOffset = 129;

Mad make_header(std::size_t mad_class, Method method, std::uint16_t attribute) {
  Mad mad;
  mad.bytes[0] = 1;  // Base version.
  mad.bytes[1] = kMadClasses[mad_class].id;
  mad.bytes[2] = 1;  // Class version.
  mad.bytes[3] = static_cast<std::uint8_t>(method);
  write_field(mad.bytes, kAttribute, attribute);
  return mad;
}

}  // namespace

std::uint64_t read_field(Payload bytes, BitField field) {
  const std::size_t first = field.offset / 8U;
  std::uint64_t word = 0;
  if (first + sizeof word <= bytes.size()) {
    std::memcpy(&word, &bytes[first], sizeof word);
  } else if (first < bytes.size()) {
    std::memcpy(&word, &bytes[first], bytes.size() - first);
  }
  return (be64toh(word) << (field.offset % 8U)) >> (64U - field.width);
}

void write_field(std::span<std::uint8_t> bytes, BitField field, std::uint64_t value) {
  const std::size_t first = field.offset / 8U;
  const std::size_t length = std::min(sizeof value, bytes.size() - first);
  const unsigned shift = 64U - field.width - field.offset % 8U;
  std::uint64_t word = 0;
  std::memcpy(&word, &bytes[first], length);
  word =
      htobe64((be64toh(word) & ~(field.highest() << shift)) | (value & field.highest()) << shift);
  std::memcpy(&bytes[first], &word, length);
}

Mad Mad::performance(Method method, PerformanceAttribute attribute, PortNumber port) {
  Mad mad = make_header(kPerformanceClass, method, static_cast<std::uint16_t>(attribute));
  mad.bytes[kPayloadOffset + 1] = port;
  return mad;
}

Mad Mad::subnet_get(SubnetAttribute attribute, std::uint32_t modifier, const Route& route) {
  Mad mad = make_header(kSubnetClass, Method::kGet, static_cast<std::uint16_t>(attribute));
  write_field(mad.bytes, kModifier, modifier);
  write_field(mad.bytes, kDirectedLids, kDirectedLids.highest());
  mad.set_route(route);
  return mad;
}

void Mad::set_route(const Route& route) {
  const std::size_t hops = std::min(route.size(), kMaxHops);
  write_field(bytes, kHopCount, hops);
  std::copy_n(route.begin(), hops, bytes.begin() + kFirstHopOffset);
}

std::uint16_t Mad::status() const {
  const auto status = static_cast<std::uint16_t>(read_field(bytes, kStatus));
  return is_subnet() ? status & 0x7FFFU : status;
}

std::uint16_t Mad::attribute() const {
  return static_cast<std::uint16_t>(read_field(bytes, kAttribute));
}

std::uint32_t Mad::transaction() const {
  return static_cast<std::uint32_t>(read_field(bytes, kTransaction));
}

void Mad::set_transaction(std::uint32_t id) { write_field(bytes, kTransaction, id); }

void Mad::set_m_key(std::uint64_t key) { write_field(bytes, kMKey, key); }

}  // namespace ibfabric
