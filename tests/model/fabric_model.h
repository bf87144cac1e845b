#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "tests/model/dice.h"
#include "tests/model/hardware.h"
#include "tests/model/virtual_time.h"

namespace ibfabric::model {

struct Cable {
  Width width = Width::k4x;
  Speed speed = Speed::kHdr;
};

// A subnet in memory, with the true event counts beside its registers. Exporters reach it through
// an Attachment each.
class FabricModel : public VirtualTime {
 public:
  explicit FabricModel(std::uint64_t seed = 1) : dice(seed) {}

  // GUIDs rise in the order of creation, and every end port gets a LID at once.
  Guid add_node(NodeType type, std::string description, int ports, Agent agent);
  Guid add_switch(std::string description, int ports, Agent agent = kWideErrorsAgent) {
    return add_node(NodeType::kSwitch, std::move(description), ports, agent);
  }
  // A new adapter with one port, cabled to `to`. Returns that port.
  PortKey add_host(std::string description, PortKey to, Agent agent = kWideTrafficAgent,
                   Cable cable = {});

  ModelNode& node(Guid guid) { return nodes_.at(guid); }
  ModelPort& port(PortKey key) { return node(key.guid).ports.at(key.port); }
  Lid lid_of(PortKey key) { return port({key.guid, node(key.guid).end_port(key.port)}).lid; }
  std::vector<PortKey> cabled_ports() const;

  // Every node so far becomes a Quantum-2 or a ConnectX-7, with healthy transceivers.
  void make_nvidia();
  nvidia_device::Device& device(Guid guid) { return node(guid).nvidia.value(); }
  nvidia_device::Port& device_port(PortKey key) { return device(key.guid).ports.at(key.port); }
  double device_time() const { return to_seconds(now().time_since_epoch()); }

  // The link comes up Active, and both ends enable its width and speed and all lower ones.
  void connect(PortKey a, PortKey b, Cable cable = {});
  // These raise LinkDowned at each end that has power.
  void unplug(PortKey end);
  void swap_cables(PortKey a, PortKey b);
  void flap(PortKey end) { count_link_down(end); }
  void power_off(Guid guid);
  // Its registers start from zero.
  void power_on(Guid guid);
  void reboot(Guid guid, Duration outage);
  // Only Active links carry LID-routed packets.
  void set_link_state(PortKey end, PortState state);

  // A master's LID becomes every port's SM LID. `at` is an adapter's port or a switch's port 0.
  void start_subnet_manager(PortKey at, ManagerState state = ManagerState::kMaster,
                            std::uint8_t priority = 0);
  void stop_subnet_manager(PortKey at) { port(at).manager.reset(); }
  Lid manager_lid() const { return manager_lid_; }
  void set_lid(PortKey key, Lid lid);
  void swap_lids(PortKey a, PortKey b);
  // As a subnet manager that has lost its cache does: each gets the LID of the next.
  void rotate_lids(const std::vector<PortKey>& ports);

  // Events, in the hardware's units.
  void add(PortKey key, CounterId counter, std::uint64_t events);
  void set_rate(PortKey key, CounterId counter, double per_second);
  std::uint64_t truth(PortKey key, CounterId counter);
  std::uint64_t narrow(PortKey key, CounterId counter);
  // As another tool would.
  void clear_narrow(PortKey key, CounterId counter);
  void clear_all(PortKey key);

  // The node that a packet from `from` reaches, and the port that it comes in by.
  std::optional<PortKey> route_by_lid(PortKey from, Lid lid);
  std::optional<PortKey> route_directed(PortKey from, const Route& route);

  Dice dice;

 private:
  void count_link_down(PortKey end);
  void bring_up(PortKey end);

  std::map<Guid, ModelNode> nodes_;
  Lid next_lid_ = 1;
  Lid manager_lid_ = 0;
  // For each sender, where each LID leads. Emptied by every change of links or LIDs.
  std::map<PortKey, std::unordered_map<Lid, PortKey>> forwarding_;
};

// Leaves under spines, each leaf with its hosts on the lowest ports and then one cable to each
// spine. The first host runs the subnet manager.
struct Tree {
  struct Shape {
    int spines = 1;
    int leaves = 2;
    int hosts_per_leaf = 2;
    Agent switch_agent = kWideErrorsAgent;
    Agent host_agent = kWideTrafficAgent;
    Cable cable;
  };

  Tree(FabricModel& fabric, const Shape& shape);

  std::vector<Guid> spines;
  std::vector<Guid> leaves;
  std::vector<PortKey> hosts;
};

}  // namespace ibfabric::model
