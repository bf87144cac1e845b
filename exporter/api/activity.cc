#include "exporter/api/activity.h"

#include <algorithm>

namespace ibfabric {

Activity::Activity(const Activity& before, const FabricSnapshot& snapshot) {
  const CounterId transmit = counter_named("transmit_bytes");
  const CounterId receive = counter_named("receive_bytes");
  traffic_.reserve(snapshot.ports.size());
  auto earlier = before.traffic_.begin();
  for (const PortRow& row : snapshot.ports) {
    const auto sent = snapshot.total(row, transmit);
    const auto received = snapshot.total(row, receive);
    if (!sent || !received || row.traffic_read == 0) continue;
    Traffic& now =
        traffic_.emplace_back(Traffic{row.labels.key, row.traffic_read, *sent, *received});
    while (earlier != before.traffic_.end() && earlier->port < now.port) ++earlier;
    if (earlier != before.traffic_.end() && earlier->port == now.port)
      now.load = now.load_since(*earlier);
    if (!row.answering || snapshot.time - now.read > to_millis(kOldestStampedSample)) {
      now.load.reset();
    }
  }
}

std::optional<PortLoad> Activity::Traffic::load_since(const Traffic& earlier) const {
  // PerfMgr reads far less often than the exporter sweeps.
  if (read == earlier.read) return earlier.load;
  if (read < earlier.read || transmit_words < earlier.transmit_words ||
      receive_words < earlier.receive_words) {
    return std::nullopt;
  }
  const double per_word = 4 / to_seconds(std::chrono::milliseconds(read - earlier.read));
  return PortLoad{static_cast<double>(transmit_words - earlier.transmit_words) * per_word,
                  static_cast<double>(receive_words - earlier.receive_words) * per_word};
}

std::optional<PortLoad> Activity::load(PortKey port) const {
  const auto found = std::ranges::lower_bound(traffic_, port, {}, &Traffic::port);
  return found != traffic_.end() && found->port == port ? found->load : std::nullopt;
}

}  // namespace ibfabric
