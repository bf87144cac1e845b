#include "collectors/sysfs/counter_files.h"

#include <algorithm>
#include <array>
#include <span>

namespace ibfabric {
namespace {

// bnxt_re's resources in use and their peaks, and mana's congestion control rate.
constexpr auto kGaugePrefixes =
    std::to_array<std::string_view>({"active_", "watermark_", "db_fifo_register", "current_rate"});

// The queue counters of mlx5 and the diagnostic counters of mlx4.
constexpr auto kWrappingPrefixes = std::to_array<std::string_view>(
    {"rx_write_requests", "rx_read_requests", "rx_atomic_requests", "rx_dct_connect",
     "out_of_buffer", "out_of_sequence", "duplicate_request", "rnr_nak_retry_err", "packet_seq_err",
     "implied_nak_seq_err", "local_ack_timeout_err", "req_", "resp_", "roce_", "vport_", "rq_num_",
     "sq_num_", "num_cqovf"});

bool starts_with_any(std::string_view name, std::span<const std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

}  // namespace

FileBehaviour behaviour_of(const FileReading& file) {
  if (file.folder == CounterFolder::kDiagnostic) return FileBehaviour::kWraps32;
  if (file.folder == CounterFolder::kPort) {
    const CounterRow* row = standard_counter(file);
    const bool is_narrow = row != nullptr && row->collector == &kPortCountersCollector;
    return is_narrow ? FileBehaviour::kSticks : FileBehaviour::kRises;
  }
  if (starts_with_any(file.name, kGaugePrefixes)) return FileBehaviour::kGauge;
  return starts_with_any(file.name, kWrappingPrefixes) ? FileBehaviour::kWraps32
                                                       : FileBehaviour::kRises;
}

const CounterRow* standard_counter(const FileReading& file) {
  if (file.folder != CounterFolder::kPort) return nullptr;
  const auto rows = counter_table().first(kMainCounters);
  const auto row = std::ranges::find(rows, file.name, &CounterRow::sysfs_name);
  return row == rows.end() ? nullptr : &*row;
}

// Traffic files are 32 or 64 bits wide under one name. Only a narrow one sticks at 2^32 - 1.
bool is_saturated(const FileReading& file) {
  const CounterRow* row = standard_counter(file);
  return row != nullptr && !file.extended && row->narrow.bits.width != 0 &&
         file.value == row->narrow.bits.highest();
}

}  // namespace ibfabric
