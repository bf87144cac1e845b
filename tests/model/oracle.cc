#include "tests/model/oracle.h"

#include <fmt/format.h>

#include "tests/model/counter_ids.h"

namespace ibfabric::model {

Oracle::Oracle(FabricModel& fabric) : fabric_(fabric), start_(fabric.now()) {
  for (const PortKey port : fabric.cabled_ports()) {
    for (CounterId id = 0; id < counter_table().size(); ++id) {
      series_[port][id].truth_at_start = fabric.truth(port, id);
    }
  }
}

template <class Visitor>
void Oracle::for_each_total(const FabricSnapshot& snapshot, Visitor visit) {
  for (const PortRow& row : snapshot.ports) {
    auto& of_port = series_[row.key()];
    ModelPort& port = fabric_.port(row.key());
    for (CounterId id = 0; id < counter_table().size(); ++id) {
      if (const std::optional<std::uint64_t> total = snapshot.total(row, id)) {
        const std::uint64_t truth = port.tally(id).truth(fabric_.now());
        visit(row, id, of_port[id], *total, truth - of_port[id].truth_at_start);
      }
    }
  }
}

void Oracle::report(const PortRow& row, CounterId counter, const std::string& problem) {
  if (!breach_.empty()) return;
  breach_ =
      fmt::format("after {:.3f} s, {} of {} port {} {}", to_seconds(fabric_.now() - start_),
                  counter_table()[counter].name, row.node->description, row.port->number, problem);
}

void Oracle::observe(const FabricSnapshot& snapshot) {
  for_each_total(snapshot, [this](const PortRow& row, CounterId id, Series& series,
                                  std::uint64_t total, std::uint64_t truth) {
    const bool restarted = std::exchange(series.may_restart, false);
    if (total < series.served && !restarted) {
      report(row, id, fmt::format("fell from {} to {}", series.served, total));
    }
    series.increase += total >= series.served ? total - series.served : total;
    if (series.increase > truth && !series.excused) {
      report(row, id, fmt::format("has grown by {} for {} events", series.increase, truth));
    }
    if (counter_table()[id].is_stamped()) {
      const UnixMillis main_stamp = id == kTransmitWait ? row.wait_read : row.traffic_read;
      const UnixMillis stamp = id < kMainCounters ? main_stamp : row.lanes_read;
      if (!restarted &&
          (stamp < series.stamp || (stamp == series.stamp && total != series.served))) {
        report(row, id,
               fmt::format("went from {} at {} to {} at {}", series.served, series.stamp, total,
                           stamp));
      }
      series.stamp = stamp;
    }
    series.served = total;
  });
}

void Oracle::expect_lost_state() {
  for (auto& [port, of_port] : series_) {
    for (Series& series : of_port) series.may_restart = true;
  }
}

void Oracle::excuse(Guid node, bool errors_too) {
  for (auto& [port, of_port] : series_) {
    for (CounterId id = 0; id < counter_table().size() && port.guid == node; ++id) {
      of_port[id].excused |= errors_too || counter_table()[id].is_stamped();
    }
  }
}

void Oracle::mark(const FabricSnapshot& snapshot) {
  for_each_total(snapshot, [](const PortRow&, CounterId, Series& series, std::uint64_t total,
                              std::uint64_t truth) { series.shortfall_at_mark = truth - total; });
}

void Oracle::require_exact(const FabricSnapshot& snapshot) {
  for_each_total(snapshot, [this](const PortRow& row, CounterId id, const Series& series,
                                  std::uint64_t total, std::uint64_t truth) {
    const std::uint64_t expected = truth - series.shortfall_at_mark;
    ++checked_exactly[id];
    // FEC registers are never cleared.
    const bool stuck = counter_table()[id].kind == CounterKind::kCorrections &&
                       fabric_.narrow(row.key(), id) == narrow_limit(id);
    if (total != expected && !stuck) report(row, id, fmt::format("is {}, not {}", total, expected));
  });
  for (const PortKey port : fabric_.cabled_ports()) {
    const PortRow* row = snapshot.find(port);
    const bool right = row != nullptr && row->answering && row->port->link.active() &&
                       row->port->peer == fabric_.port(port).cable;
    if (!right && breach_.empty()) {
      breach_ = fmt::format("in the end, {} port {} is not up and read, with its true peer",
                            fabric_.node(port.guid).description, port.port);
    }
  }
}

}  // namespace ibfabric::model
