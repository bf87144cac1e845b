#pragma once

#include <cstdint>
#include <optional>

#include "fabric/mad/mad.h"
#include "tests/model/dice.h"
#include "tests/model/hardware.h"

// The agents of a node. They read requests and write replies through libibmad, so that a wrong
// offset in the product cannot agree with itself.

namespace ibfabric::model {

namespace status {
inline constexpr std::uint16_t kOk = 0x00;
inline constexpr std::uint16_t kBusy = 0x01;
inline constexpr std::uint16_t kRedirect = 0x02;
inline constexpr std::uint16_t kBadVersion = 0x04;
inline constexpr std::uint16_t kUnsupported = 0x0C;
inline constexpr std::uint16_t kInvalidValue = 0x1C;
}  // namespace status

// The request's header as a response, with an empty payload.
Mad reply_to(Mad request, std::uint16_t reply_status = status::kOk);
Mad redirect_reply(const Mad& request, Lid lid, std::uint32_t queue_pair);

// CounterSelect in the low half, CounterSelect2 in the high one.
std::uint32_t selected_bits(Mad request);
PortNumber selected_port(Mad request);
Route directed_route(Mad request);

// What perfquery would show.
std::uint64_t narrow_register(ModelPort& port, CounterId counter, Instant now);
std::uint64_t narrow_limit(CounterId counter);
std::uint64_t wide_register(const Agent& agent, ModelPort& port, CounterId counter, Instant now);
void clear_narrow_register(const Agent& agent, ModelPort& port, CounterId counter, Instant now);

// Gives one error register of the reply a false value that a link could have reached.
void falsify_an_error_register(Mad& reply, Dice& dice);

// `arrival` is the port that the request came in by.
Mad answer_performance(ModelNode& node, PortNumber arrival, const Mad& request, Instant now);
std::optional<Mad> answer_subnet(const ModelNode& node, PortNumber arrival, Mad request,
                                 Lid manager_lid, Instant now);

}  // namespace ibfabric::model
