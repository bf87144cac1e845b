#include "collectors/sl2vl/table_reader.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "fabric/topology/subnet_attributes.h"

namespace ibfabric {
namespace {

// Among a million tables, fewer would often lose one and give up on a healthy switch.
constexpr int kTableAttempts = 5;
// Timers wake up to a millisecond late. Making up for that keeps large budgets reachable.
constexpr Duration kTimerSlack = std::chrono::milliseconds(2);

}  // namespace

OutputRequest OutputRequest::of(const Node& node, PortNumber output, Route route) {
  std::vector<PortNumber> inputs(tables_per_output(node));
  std::iota(inputs.begin(), inputs.end(), PortNumber{0});
  return {{node.guid, output}, node.is_switch(), std::move(route), std::move(inputs)};
}

void TableReader::set_budget(int smps_per_second) {
  // The slack is paid for, so that no single second holds more than the budget.
  spacing_ = (std::chrono::seconds(1) + 2 * kTimerSlack) / std::max(smps_per_second, 1);
}

Task<Reply> TableReader::ask(Pipeline& pipeline, Mad request) {
  Reply reply;
  for (int attempt = 0; attempt < kTableAttempts; ++attempt) {
    if (next_turn_ > pipeline.now()) co_await pipeline.sleep_until(next_turn_);
    next_turn_ = std::max(next_turn_, pipeline.now() - kTimerSlack) + spacing_;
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

Task<bool> TableReader::confirm_port(Pipeline& pipeline, OutputRequest request) {
  Task<Reply> asking = ask(pipeline, Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, request.route));
  Reply reply = co_await asking;
  if (!reply.ok() || !decode_node_info(reply.mad.payload()).serves(request.port)) co_return false;
  asking =
      ask(pipeline, Mad::subnet_get(SubnetAttribute::kPortInfo, request.port.port, request.route));
  reply = co_await asking;
  co_return reply.ok() && decode_link_status(reply.mad.payload(), {}).active();
}

}  // namespace ibfabric
