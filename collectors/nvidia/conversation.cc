#include "collectors/nvidia/conversation.h"

namespace ibfabric::nvidia {

Task<Mad> Conversation::ask(const Attribute& attribute, unsigned index) {
  std::optional<Target> target = subnet_.find_target(agent_, Priority::kBackground);
  broken_ |= !target;
  if (!target || broken_) co_return Mad{};
  target->index = index;
  const Reply reply = co_await subnet_.ask(*target, attribute);
  if (reply.ok()) co_return reply.mad;
  broken_ = reply.outcome != Outcome::kUnsupported && reply.outcome != Outcome::kRejected;
  co_return Mad{};
}

}  // namespace ibfabric::nvidia
