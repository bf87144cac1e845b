#include "collectors/sl2vl/table_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ibfabric {
namespace {

// Among a million tables, fewer would often lose one and give up on a healthy switch.
constexpr int kTableAttempts = 5;

}  // namespace

OutputRequest OutputRequest::of(const Node& node, PortNumber output, Route route) {
  std::vector<PortNumber> inputs(tables_per_output(node));
  std::iota(inputs.begin(), inputs.end(), PortNumber{0});
  return {{node.guid, output}, node.is_switch(), std::move(route), std::move(inputs)};
}

Task<> TableReader::take_turn(Pipeline& pipeline, int smps) {
  if (pacer_.next_turn() > pipeline.now()) co_await pipeline.sleep_until(pacer_.next_turn());
  pacer_.spend(pipeline.now(), smps, smps_per_second_);
}

Task<Reply> TableReader::ask(Pipeline& pipeline, Mad request) {
  Reply reply;
  for (int attempt = 0; attempt < kTableAttempts; ++attempt) {
    co_await take_turn(pipeline, 1);
    reply = co_await pipeline.request(kPermissiveLid, request, Priority::kBackground, Retry::kNo);
    if (reply.outcome != Outcome::kTimeout && reply.outcome != Outcome::kBusy) break;
  }
  co_return reply;
}

Task<OutputReading> TableReader::read(Pipeline& pipeline, OutputRequest request) {
  OutputReading reading;
  for (const PortNumber input : request.inputs) {
    const std::uint32_t modifier = request.is_switch ? (input << 8U) + request.port.port : 0;
    Task<Reply> asking =
        ask(pipeline, Mad::subnet_get(SubnetAttribute::kSlToVlTable, modifier, request.route));
    const Reply reply = co_await asking;
    if (reply.ok()) {
      reading.tables[input] = reply.mad.get(at_byte(0, 64));
    } else if (reply.outcome != Outcome::kRejected) {
      reading.outcome = reply.outcome;
      break;
    }
  }
  co_return reading;
}

}  // namespace ibfabric
