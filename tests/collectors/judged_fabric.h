#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <string>

#include "collectors/health/verdicts.h"
#include "tests/model/counter_ids.h"
#include "tests/model/model_exporter.h"

namespace ibfabric::model {

using namespace std::chrono_literals;
using Faults = std::map<PortKey, std::string>;  // By the switch's end.

// Hosts gpu0, gpu1 and so on, each with one adapter on every leaf. The exporter has a host of its
// own.
struct RailFabric {
  explicit RailFabric(int host_count = 4, int rails = 4, std::uint64_t seed = 1) : fabric(seed) {
    const auto number = [](int value) { return static_cast<PortNumber>(value); };
    const std::array spines = {fabric.add_switch("spine0", rails + 1),
                               fabric.add_switch("spine1", rails)};
    hosts.resize(static_cast<std::size_t>(host_count));
    for (int rail = 0; rail < rails; ++rail) {
      const Guid leaf =
          leaves.emplace_back(fabric.add_switch("leaf" + std::to_string(rail), host_count + 4));
      fabric.connect({leaf, number(host_count + 1)}, {spines[0], number(rail + 1)});
      fabric.connect({leaf, number(host_count + 2)}, {spines[1], number(rail + 1)});
      uplinks.push_back({spines[1], number(rail + 1)});
      for (int host = 0; host < host_count; ++host) {
        const std::string name = "gpu" + std::to_string(host) + " mlx5_" + std::to_string(rail);
        const PortKey adapter = fabric.add_host(name, {leaf, number(host + 1)});
        fabric.add(adapter, kTransmitWords, 1'000'000);
        hosts[static_cast<std::size_t>(host)].push_back(adapter);
      }
    }
    head = fabric.add_host("head mlx5_0", {spines[0], number(rails + 1)});
    fabric.start_subnet_manager(head);
  }

  PortKey switch_end(PortKey adapter) { return fabric.port(adapter).cable; }

  // Its adapters stop and start some seconds apart, train with errors, and drop again when the
  // driver loads.
  void reboot(std::size_t host, Duration outage) {
    for (const PortKey adapter : hosts[host]) {
      fabric.after(fabric.dice.up_to(10s), [this, adapter] {
        fabric.add(switch_end(adapter), kSymbolErrors, 5000);
        fabric.power_off(adapter.guid);
      });
      fabric.after(outage + 10s + fabric.dice.up_to(90s), [this, adapter] {
        fabric.power_on(adapter.guid);
        fabric.add(switch_end(adapter), kSymbolErrors, 300);
        fabric.after(40s, [this, adapter] { drop_counted_by_switch(adapter); });
      });
    }
  }

  void drop_counted_by_switch(PortKey adapter) { fabric.add(switch_end(adapter), kLinkDowned, 1); }

  FabricModel fabric;
  std::vector<Guid> leaves;
  std::vector<PortKey> uplinks;
  std::vector<std::vector<PortKey>> hosts;
  PortKey head;
};

inline Faults faults_in(const FabricSnapshot& snapshot) {
  Faults faults;
  for (const LinkVerdict* link : snapshot.verdicts->faulty)
    faults[link->labels.key] = link->history.fault_names();
  return faults;
}

}  // namespace ibfabric::model
