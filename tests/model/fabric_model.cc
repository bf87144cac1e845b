#include "tests/model/fabric_model.h"

#include <deque>

#include "tests/model/agents.h"

namespace ibfabric::model {

Guid FabricModel::add_node(NodeType type, std::string description, int ports, Agent agent) {
  const Guid guid = 0x0002'C903'0000'0000 + 0x100 * (nodes_.size() + 1);
  ModelNode& added = nodes_[guid];
  added.guid = guid;
  added.type = type;
  added.description = std::move(description);
  added.agent = agent;
  added.ports.resize(ports + 1);
  if (added.is_switch()) {
    added.ports[0].link.state = PortState::kActive;
    added.ports[0].lid = next_lid_++;
  } else {
    for (int number = 1; number <= ports; ++number) added.ports[number].lid = next_lid_++;
  }
  return guid;
}

PortKey FabricModel::add_host(std::string description, PortKey to, Agent agent, Cable cable) {
  const PortKey host{add_node(NodeType::kAdapter, std::move(description), 1, agent), 1};
  connect(host, to, cable);
  return host;
}

std::vector<PortKey> FabricModel::cabled_ports() const {
  std::vector<PortKey> keys;
  for (const auto& [guid, each] : nodes_) {
    for (std::size_t number = 1; number < each.ports.size(); ++number) {
      if (each.ports[number].cable.known()) keys.push_back({guid, static_cast<PortNumber>(number)});
    }
  }
  return keys;
}

void FabricModel::make_nvidia() {
  for (auto& [guid, each] : nodes_) {
    each.nvidia = each.is_switch() ? nvidia_device::quantum2(guid, each.port_count())
                                   : nvidia_device::connectx7(guid, each.port_count());
  }
}

void FabricModel::connect(PortKey a, PortKey b, Cable cable) {
  const auto up_to = [](unsigned bit) { return (bit * 2 - 1) & ~1U; };
  for (const auto& [end, far_end] : {std::pair{a, b}, std::pair{b, a}}) {
    port(end).cable = far_end;
    port(end).link = {.state = PortState::kDown,
                      .width = cable.width,
                      .speed = cable.speed,
                      .enabled_widths = static_cast<WidthSet>(up_to(bit_of(cable.width))),
                      .enabled_speeds = static_cast<SpeedSet>(up_to(bit_of(cable.speed))),
                      .operational_vls = 8};
  }
  bring_up(a);
}

void FabricModel::bring_up(PortKey end) {
  const PortKey far_end = port(end).cable;
  if (far_end.known() && node(end.guid).powered && node(far_end.guid).powered) {
    set_link_state(end, PortState::kActive);
  }
}

void FabricModel::count_link_down(PortKey end) {
  if (!port(end).link.physically_up()) return;
  for (const PortKey key : {end, port(end).cable}) {
    if (node(key.guid).powered) add(key, counter_named("link_downed"), 1);
  }
}

void FabricModel::set_link_state(PortKey end, PortState state) {
  port(end).link.state = state;
  port(port(end).cable).link.state = state;
  forwarding_.clear();
}

void FabricModel::unplug(PortKey end) {
  count_link_down(end);
  set_link_state(end, PortState::kDown);
  port(port(end).cable).cable = {};
  port(end).cable = {};
}

void FabricModel::power_off(Guid guid) {
  node(guid).powered = false;
  for (const PortKey key : cabled_ports()) {
    if (key.guid != guid) continue;
    count_link_down(key);
    set_link_state(key, PortState::kDown);
  }
}

void FabricModel::power_on(Guid guid) {
  node(guid).powered = true;
  if (auto& nvidia = node(guid).nvidia) {
    nvidia->booted_at = device_time();
    for (auto& entry : nvidia->ports) entry.second.clear_counters(device_time());
  }
  for (int number = 1; number <= node(guid).port_count(); ++number) {
    const PortKey key{guid, static_cast<PortNumber>(number)};
    clear_all(key);
    bring_up(key);
  }
}

void FabricModel::reboot(Guid guid, Duration outage) {
  power_off(guid);
  after(outage, [this, guid] { power_on(guid); });
}

void FabricModel::start_subnet_manager(PortKey at, ManagerState state, std::uint8_t priority) {
  port(at).manager = SubnetManager{state, priority, now()};
  if (state == ManagerState::kMaster) manager_lid_ = lid_of(at);
}

void FabricModel::set_lid(PortKey key, Lid lid) {
  ModelPort& end = port({key.guid, node(key.guid).end_port(key.port)});
  end.lid = lid;
  if (end.manager && end.manager->state == ManagerState::kMaster) manager_lid_ = lid;
  forwarding_.clear();
}

void FabricModel::swap_cables(PortKey a, PortKey b) {
  const PortKey far_a = port(a).cable;
  const PortKey far_b = port(b).cable;
  unplug(a);
  unplug(b);
  connect(a, far_b);
  connect(b, far_a);
}

void FabricModel::swap_lids(PortKey a, PortKey b) {
  const Lid first = lid_of(a);
  set_lid(a, lid_of(b));
  set_lid(b, first);
}

void FabricModel::rotate_lids(const std::vector<PortKey>& ports) {
  for (std::size_t i = 0; i + 1 < ports.size(); ++i) swap_lids(ports[i], ports[i + 1]);
}

void FabricModel::add(PortKey key, CounterId counter, std::uint64_t events) {
  port(key).tally(counter).events += events;
}

void FabricModel::set_rate(PortKey key, CounterId counter, double per_second) {
  Tally& tally = port(key).tally(counter);
  tally.events = tally.truth(now());
  tally.since = now();
  tally.per_second = per_second;
}

std::uint64_t FabricModel::truth(PortKey key, CounterId counter) {
  return port(key).tally(counter).truth(now());
}

std::uint64_t FabricModel::narrow(PortKey key, CounterId counter) {
  return narrow_register(port(key), counter, now());
}

void FabricModel::clear_narrow(PortKey key, CounterId counter) {
  clear_narrow_register(node(key.guid).agent, port(key), counter, now());
}

void FabricModel::clear_all(PortKey key) {
  for (Tally& tally : port(key).tallies) {
    tally.narrow_cleared_at = tally.wide_cleared_at = tally.truth(now());
  }
}

std::optional<PortKey> FabricModel::route_by_lid(PortKey from, Lid lid) {
  auto [entry, is_new] = forwarding_.try_emplace(from);
  auto& arrivals = entry->second;
  if (is_new) {
    std::set<PortKey> seen;
    for (std::deque<PortKey> queue{from}; !queue.empty(); queue.pop_front()) {
      const PortKey at = queue.front();
      const ModelNode& here = node(at.guid);
      if (!seen.insert({at.guid, here.end_port(at.port)}).second) continue;
      arrivals.emplace(lid_of(at), at);
      for (std::size_t number = 1; number < here.ports.size(); ++number) {
        const ModelPort& exit = here.ports[number];
        if (exit.link.active() && (here.is_switch() || number == at.port)) {
          queue.push_back(exit.cable);
        }
      }
    }
  }
  const auto found = arrivals.find(lid);
  if (!is_unicast(lid) || found == arrivals.end()) return {};
  return found->second;
}

std::optional<PortKey> FabricModel::route_directed(PortKey from, const Route& route) {
  PortKey at = from;
  for (std::size_t hop = 0; hop < route.size(); ++hop) {
    const ModelNode& here = node(at.guid);
    const PortNumber exit = route[hop];
    const bool forwards = here.is_switch() ? !here.subnet_silent : hop == 0 && exit == from.port;
    if (!forwards || exit == 0 || exit > here.port_count()) return {};
    if (!here.ports[exit].link.physically_up()) return {};
    at = here.ports[exit].cable;
  }
  return at;
}

Tree::Tree(FabricModel& fabric, const Shape& shape) {
  const auto at = [](Guid guid, int index) {
    return PortKey{guid, static_cast<PortNumber>(index + 1)};
  };
  // Two ports of each switch stay free, for tests that add or move a cable.
  for (int i = 0; i < shape.spines; ++i) {
    spines.push_back(
        fabric.add_switch("spine" + std::to_string(i), shape.leaves + 2, shape.switch_agent));
  }
  for (int i = 0; i < shape.leaves; ++i) {
    const Guid leaf = fabric.add_switch(
        "leaf" + std::to_string(i), shape.hosts_per_leaf + shape.spines + 2, shape.switch_agent);
    leaves.push_back(leaf);
    for (int host = 0; host < shape.hosts_per_leaf; ++host) {
      hosts.push_back(fabric.add_host("host" + std::to_string(hosts.size()), at(leaf, host),
                                      shape.host_agent, shape.cable));
    }
    for (int spine = 0; spine < shape.spines; ++spine) {
      fabric.connect(at(leaf, shape.hosts_per_leaf + spine), at(spines[spine], i), shape.cable);
    }
  }
  fabric.start_subnet_manager(hosts.front());
}

}  // namespace ibfabric::model
