#include "fabric/message.h"

#include <protozero/pbf_reader.hpp>

namespace ibfabric {

using protozero::pbf_wire_type;

Message::Message(std::string_view bytes) : bytes_(bytes) {
  try {
    for (protozero::pbf_reader field(bytes.data(), bytes.size()); field.next();) {
      if (field.tag() < numbers_.size() && field.wire_type() == pbf_wire_type::varint) {
        present_ |= 1U << field.tag();
        const Tag tag = field.tag();
        numbers_[tag] = field.get_uint64();
      } else {
        field.skip();
      }
    }
  } catch (const protozero::exception& error) {
    throw InputError(std::string("a message is malformed: ") + error.what());
  }
}

void Message::for_each_text(Tag tag, const std::function<void(std::string_view)>& visit) const {
  protozero::pbf_reader field(bytes_.data(), bytes_.size());
  while (field.next(tag, pbf_wire_type::length_delimited)) {
    const protozero::data_view text = field.get_view();
    visit({text.data(), text.size()});
  }
}

std::string_view Message::text(Tag tag) const {
  std::string_view last;
  for_each_text(tag, [&](std::string_view text) { last = text; });
  return last;
}

}  // namespace ibfabric
