#include "fabric/nvidia/requests.h"

#include <algorithm>
#include <array>

#include "fabric/nvidia/fields.h"

namespace ibfabric::nvidia {
namespace {

constexpr std::uint16_t kGeneralInfoAttribute = 0x17;
constexpr std::uint16_t kRegisterAttribute = 0x51;
constexpr BitField kAttributeField = at_byte(16, 16);
constexpr BitField kRegisterIdField = at_byte(20, 32);
constexpr std::size_t kGeneralInfoStart = 32;
constexpr std::size_t kRegisterStart = 36;  // After the block number, which is always 0.

struct Index {
  BitField field;
  unsigned first = 0;
  unsigned last = 0;
};

constexpr Index kNoIndex{};
constexpr Index kByLocalPort{bits(0x0, 16, 8), 1, 255};
constexpr Index kBySensor{bits(0x0, 0, 12), 0, 63};  // Higher ones are modules.
constexpr Index kByFan{bits(0x0, 24, 4), 0, 15};

struct Setting {
  BitField field;
  std::uint8_t value = 0;
};

constexpr Setting page(std::uint8_t number) { return {bits(0x4, 0, 8), number}; }
constexpr Setting group(std::uint8_t number) { return {bits(0x0, 0, 6), number}; }
constexpr Setting kInMicrowatts{bits(0x4, 29, 2), 1};

struct Form {
  Query query;
  std::uint16_t register_id;  // 0 for GeneralInfo, which is an attribute of its own.
  Index index;
  Setting part;  // The reply repeats it.
  Setting option;
};

// Every bit that is not named here stays 0, because some act even in a Get: `clr` clears PPCNT.
// PDDR page 9 and MCIA must stay off this list: reading them clears a module's latched flags.
constexpr std::array<Form, 17> kForms = {{
    {Query::kGeneralInfo, 0, kNoIndex},
    {Query::kPortFeatures, 0x507F, kNoIndex},
    {Query::kIbPort, 0x500A, kByLocalPort},
    {Query::kLanes, 0x5002, kByLocalPort},
    {Query::kChassisIdentity, 0x9021, kNoIndex},
    {Query::kSensors, 0x9009, kNoIndex},
    {Query::kTemperature, 0x900A, kBySensor},
    {Query::kFans, 0x9001, kNoIndex},
    {Query::kFanSpeed, 0x9003, kByFan},
    {Query::kFanFaults, 0x9007, kNoIndex},
    {Query::kSupplies, 0x900D, kNoIndex},
    {Query::kLinkMode, 0x5031, kByLocalPort, page(0)},
    {Query::kModule, 0x5031, kByLocalPort, page(3), kInMicrowatts},
    {Query::kModuleInDbm, 0x5031, kByLocalPort, page(3)},
    {Query::kLastDown, 0x5031, kByLocalPort, page(6)},
    {Query::kBitCounters, 0x5008, kByLocalPort, group(0x16)},
    {Query::kRetransmissions, 0x5008, kByLocalPort, group(0x22)},
}};

const Form* form_of(Query query) {
  const auto* form = std::ranges::find(kForms, query, &Form::query);
  return form == kForms.end() ? nullptr : form;
}

std::uint16_t attribute_of(const Form& form) {
  return form.register_id == 0 ? kGeneralInfoAttribute : kRegisterAttribute;
}

std::uint64_t in_register(const Mad& mad, BitField field) {
  return field.width == 0 ? 0 : read_field(Payload(mad.bytes).subspan(kRegisterStart), field);
}

}  // namespace

std::optional<Mad> request(Query query, unsigned index) {
  const Form* form = form_of(query);
  if (form == nullptr || index < form->index.first || index > form->index.last) return {};
  Mad mad;
  mad.bytes = {1, kVendorClass, 1, static_cast<std::uint8_t>(Method::kGet)};
  write_field(mad.bytes, kAttributeField, attribute_of(*form));
  write_field(mad.bytes, kRegisterIdField, form->register_id);
  const Setting chosen{form->index.field, static_cast<std::uint8_t>(index)};
  for (const auto& [field, value] : {chosen, form->part, form->option}) {
    if (field.width != 0) write_field(std::span(mad.bytes).subspan(kRegisterStart), field, value);
  }
  return mad;
}

bool is_allowed_vendor_request(const Mad& mad) {
  return std::ranges::any_of(kForms, [&](const Form& form) {
    std::optional<Mad> allowed = request(form.query, in_register(mad, form.index.field));
    if (!allowed) return false;
    allowed->set_transaction(mad.transaction());
    return allowed->bytes == mad.bytes;
  });
}

std::optional<Payload> contents_of(const Mad& reply, Query query) {
  const Form* form = form_of(query);
  if (form == nullptr || reply.bytes[1] != kVendorClass || reply.method() != Method::kResponse ||
      reply.status() != 0 || reply.attribute() != attribute_of(*form) ||
      read_field(reply.bytes, kRegisterIdField) != form->register_id ||
      in_register(reply, form->part.field) != form->part.value) {
    return {};
  }
  return Payload(reply.bytes).subspan(form->register_id == 0 ? kGeneralInfoStart : kRegisterStart);
}

}  // namespace ibfabric::nvidia
