#include "collectors/monitor/saved_fabric.h"

#include <algorithm>

namespace ibfabric {
namespace {

constexpr std::size_t kAmpleBytesPerPort = 320;
constexpr std::string_view kPollerSection = "poller";

}  // namespace

std::string SavedFabric::encode() const {
  const Instant now = clock.now();
  const UnixMillis wall_now = clock.wall_time();
  Encoder out;
  // Untouched pages cost nothing, whereas growing would hold two copies at once.
  out.reserve(state.ledger.size() * kAmpleBytesPerPort);
  out.number(static_cast<std::uint64_t>(wall_now));
  // A role says too little without its type of node, which is in the poller's section.
  for (std::size_t scope = 0; scope < kClearScopeNames.size(); ++scope) out.number(0);
  state.inventory.topology().encode(out);

  out.number(state.ledger.size());
  Guid previous = 0;
  for (const auto& [key, port] : state.ledger) {
    out.number(key.guid - std::exchange(previous, key.guid));
    out.number(key.port);
    port.encode(out, now, wall_now);
  }
  out.number(collectors.size() + 1);
  Encoder own;
  own.number(state.sample_clock.time(now, wall_now) - wall_now);
  policy.encode(own, now);
  out.text(kPollerSection);
  out.text(own.take());
  for (const auto& collector : collectors) {
    Encoder section;
    collector->save(section);
    out.text(spec_of(collector->id()).name);
    out.text(section.take());
  }
  return out.take();
}

void SavedFabric::decode(std::string_view bytes) const {
  Decoder in(bytes);
  const UnixMillis wall_saved = in.number(kLatestUnixMillis);
  const std::chrono::milliseconds downtime(std::max(UnixMillis{0}, clock.wall_time() - wall_saved));
  const Instant saved = clock.now() - downtime;
  const UnixMillis stepped_back = std::max(UnixMillis{0}, wall_saved - clock.wall_time());
  state.sample_clock.add_lead(std::chrono::milliseconds(stepped_back));
  state.sample_clock.time(clock.now(), clock.wall_time());
  policy.restarted(saved, clock.now());
  for (std::size_t scope = 0; scope < kClearScopeNames.size(); ++scope) in.number();
  state.inventory.restore(Topology::decode(in), wall_saved);

  PortKey key;
  for (std::size_t left = in.count(); left > 0; --left) {
    key.guid += in.number();
    key.port = in.number<PortNumber>();
    state.ledger.emplace_hint(state.ledger.end(), key, PortLedger::decode(in, saved, wall_saved));
  }
  for (std::size_t left = in.count(); left > 0; --left) {
    const std::string_view name = in.text();
    Decoder section(in.text());
    if (name == kPollerSection) {
      state.sample_clock.add_lead(std::chrono::milliseconds(section.number(kLatestUnixMillis)));
      policy.decode(section, saved);
    }
    for (const auto& collector : collectors) {
      if (spec_of(collector->id()).name == name) collector->restore(section);
    }
  }
  if (!in.at_end()) throw InputError("there is data after the end");
}

}  // namespace ibfabric
