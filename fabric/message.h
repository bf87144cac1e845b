#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <string_view>
#include <type_traits>

#include "fabric/input_error.h"

// Protobuf's wire format, for saved state and for the discovery child. Fields are named by their
// numbers in docs/state.proto.
namespace ibfabric {

using Tag = std::uint32_t;

class MessageWriter {
 public:
  explicit MessageWriter(std::string& bytes) : writer_(bytes) {}
  // A field of `parent`, which must not be written to while this lives.
  MessageWriter(MessageWriter& parent, Tag tag) : writer_(parent.writer_, tag) {}

  // A 0 is left out, and so is a message that has nothing else.
  template <class Number>
  void number(Tag tag, Number value) {
    if (value != Number{}) required_number(tag, static_cast<std::uint64_t>(value));
  }
  // Fields 1, 2, 3 and so on.
  template <class... Numbers>
  void numbers(Numbers... values) {
    Tag tag = 0;
    (number(++tag, values), ...);
  }
  template <class Write>
  void message(Tag tag, const Write& write_fields) {
    MessageWriter part(*this, tag);
    write_fields(part);
  }
  void required_number(Tag tag, std::uint64_t value) { writer_.add_uint64(tag, value); }
  void signed_number(Tag tag, std::int64_t value) { writer_.add_sint64(tag, value); }
  void text(Tag tag, std::string_view value) { writer_.add_bytes(tag, value.data(), value.size()); }

 private:
  protozero::pbf_writer writer_;
};

// Refers to its bytes. Fields that nobody asks for are skipped, and absent ones are 0 or empty.
// Throws InputError if the bytes are malformed or a number is out of range.
class Message {
 public:
  explicit Message(std::string_view bytes);

  bool has(Tag tag) const { return (present_ >> tag & 1U) != 0; }
  template <class Number = std::uint64_t>
  Number number(Tag tag, Number highest = std::numeric_limits<Number>::max()) const {
    if (numbers_.at(tag) > static_cast<std::uint64_t>(highest)) {
      throw InputError("a number is out of range");
    }
    return static_cast<Number>(numbers_[tag]);
  }
  // A value that only a later release knows reads as the first, which stands for "unknown".
  template <class Enum>
  Enum enumerator(Tag tag, Enum last) const {
    return number(tag) > static_cast<std::uint64_t>(last) ? Enum{} : static_cast<Enum>(number(tag));
  }
  std::int64_t signed_number(Tag tag) const { return protozero::decode_zigzag64(number(tag)); }
  std::string_view text(Tag tag) const;
  Message message(Tag tag) const { return Message(text(tag)); }

  // For repeated fields.
  void for_each_text(Tag tag, const std::function<void(std::string_view)>& visit) const;
  void for_each(Tag tag, const std::function<void(const Message&)>& visit) const {
    for_each_text(tag, [&](std::string_view bytes) { visit(Message(bytes)); });
  }

 private:
  std::string_view bytes_;
  std::uint32_t present_ = 0;
  std::array<std::uint64_t, 32> numbers_{};
};

}  // namespace ibfabric
