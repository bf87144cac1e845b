#include "tests/model/perf_manager.h"

#include <vector>

#include "tests/model/agents.h"

namespace ibfabric::model {
namespace {

std::vector<CounterId> counters_polled(const Agent& agent) {
  std::vector<CounterId> counters;
  const auto add_range = [&counters](std::string_view first, std::string_view last) {
    for (CounterId id = counter_named(first); id <= counter_named(last); ++id) {
      counters.push_back(id);
    }
  };
  add_range("symbol_errors", "transmit_wait_ticks");
  if ((agent.capabilities & 0x0600) == 0) add_range("transmit_bytes", "receive_packets");
  return counters;
}

std::uint64_t clear_threshold(CounterId counter) {
  const std::uint64_t limit = narrow_limit(counter);
  return limit == 15 ? 10 : limit - limit / 4;
}

}  // namespace

PerfManager::PerfManager(FabricModel& fabric, Duration first, Duration period, Clears clears)
    : fabric_(fabric), clears_(clears) {
  fabric_.after(first, [this, period] {
    sweep();
    fabric_.every(period, [this] { sweep(); });
  });
}

void PerfManager::sweep() {
  if (!running) return;
  for (const PortKey port : fabric_.cabled_ports()) {
    const ModelNode& node = fabric_.node(port.guid);
    const bool reached =
        node.is_switch() ? node.powered : !ignores_adapters && fabric_.port(port).link.active();
    if (reached && !node.performance_silent) poll(port);
  }
}

void PerfManager::poll(PortKey port) {
  const std::vector<CounterId> counters = counters_polled(fabric_.node(port.guid).agent);
  bool nearly_full = false;
  for (const CounterId counter : counters) {
    nearly_full = nearly_full || fabric_.narrow(port, counter) >= clear_threshold(counter);
  }
  if (!nearly_full || clears_ == Clears::kNo) return;
  ++ports_cleared;
  for (const CounterId counter : counters) fabric_.clear_narrow(port, counter);
}

}  // namespace ibfabric::model
