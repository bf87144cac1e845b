#include "exporter/api/load_meter.h"

namespace ibfabric {

void LoadMeter::note(const FabricSnapshot& snapshot, const PortRow& row) {
  static const CounterId transmit = counter_named("transmit_bytes");
  static const CounterId receive = counter_named("receive_bytes");
  const auto sent = snapshot.total(row, transmit);
  const auto received = snapshot.total(row, receive);
  if (!sent || !received) {
    *this = {};
    return;
  }
  // PerfMgr reads far less often than the exporter sweeps, so a reading may be the last one again.
  if (row.traffic_read != read_) load_.reset();
  if (read_ != 0 && row.traffic_read > read_ && *sent >= transmit_words_ &&
      *received >= receive_words_) {
    const double per_word = 4 / to_seconds(std::chrono::milliseconds(row.traffic_read - read_));
    load_ = {static_cast<double>(*sent - transmit_words_) * per_word,
             static_cast<double>(*received - receive_words_) * per_word};
  }
  read_ = row.traffic_read;
  transmit_words_ = *sent;
  receive_words_ = *received;
  if (!row.answering || snapshot.time - read_ > to_millis(kOldestStampedSample)) load_.reset();
}

}  // namespace ibfabric
