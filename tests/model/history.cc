#include "tests/model/history.h"

#include "tests/model/agents.h"
#include "tests/model/counter_ids.h"
#include "tests/model/model_exporter.h"
#include "tests/model/oracle.h"
#include "tests/model/perf_manager.h"

namespace ibfabric::model {
namespace {

using namespace std::chrono_literals;

constexpr std::array kAgents = {kOldAgent,           kAgentWithoutWait, kNoIetfAgent,
                                kWideTrafficAgent,   kWideErrorsAgent,  kWideErrorsAgent,
                                kSharedStorageAgent, kDeadTwinAgent,    kStickingTwinAgent};

// Hosts 0 and 1 run exporters; hosts 2 and 3 and the switches above them suffer.
class History {
 public:
  explicit History(std::uint64_t seed) : fabric_(seed), tree_(fabric_, {.spines = 2}) {
    exporter_.options.jitter_seed = seed;
    exporter_.options.clear_grace = 20s;
    exporter_.options.discovery_interval = 2min;
    for (const PortKey port : ports_) fabric_.node(port.guid).agent = dice_.pick(kAgents);
    exporter_.wire.drops_lid_routed_smps = dice_.chance(0.5);
    exporter_.options.collectors.set(&kFecCollector, counters_ > kMainCounters);
    exporter_.options.collectors.set(&kLanesCollector, counters_ > kMainCounters);
    exporter_.options.intervals[&kFecCollector] = exporter_.options.intervals[&kLanesCollector] =
        15s;
    if (dice_.chance(0.3)) add_adapter_with_planes();
    for (const PortKey port : ports_) {
      fabric_.port(port).fec_mode = dice_.pick(std::array<std::uint16_t, 4>{0, 2, 3, 4});
      if (dice_.chance(0.03)) fabric_.node(port.guid).redirect_qp = 5;
      // Whole days of traffic lie between any two ports' 64-bit counters, as on a real fabric.
      fabric_.add(port, kTransmitWords, dice_.below(std::uint64_t{1} << 60));
      for (int i = 0; i < 3; ++i) add_burst(port, any_counter(), 1.5);
    }
  }

  std::string play_troubled() {
    Oracle oracle(fabric_);
    Oracle replica_oracle(fabric_);
    exporter_.on_result = [&](const SweepResult& result) { oracle.observe(*result.snapshot); };
    replica_.on_result = [&](const SweepResult& result) {
      replica_oracle.observe(*result.snapshot);
    };
    exporter_.options.clear =
        dice_.pick(std::array{ClearMode::kAuto, ClearMode::kAlways, ClearMode::kNever});
    replica_.options = exporter_.options;
    replica_.options.jitter_seed += 1000;
    std::vector<ModelExporter*> running = {&exporter_};
    if (dice_.chance(0.15)) running.push_back(&replica_);
    PerfManager manager(fabric_, dice_.up_to(18s), 18s, PerfManager::Clears{dice_.chance(0.7)});
    manager.running = dice_.chance(0.4);
    manager.ignores_adapters = dice_.chance(0.3);
    exporter_.wire.faults = replica_.wire.faults = any_faults();
    exporter_.wire.tamper = [this](const Request& request, Mad&) {
      if (request.is(SubnetAttribute::kNodeInfo)) identified_[request.target.guid] = fabric_.now();
      return true;
    };
    for (int i = 0; i < 6; ++i) set_any_rate();

    for (int step = 0; step < 40; ++step) {
      // Half of the steps end in the middle of a sweep.
      if (dice_.chance(0.5) && running.size() == 1) {
        exporter_.sweep();
        exporter_.run_for(15s - exporter_.stats().last_sweep_duration + dice_.up_to(1ms));
      } else if (running.size() == 1) {
        exporter_.run_for(dice_.up_to(20s));
      } else {
        run_together(running, dice_.up_to(20s));
      }
      cause_trouble(oracle);
    }

    manager.running = false;
    replica_.kill();
    recover(oracle);
    return oracle.breach() + replica_oracle.breach();
  }

  std::string play_calm() {
    // Behind a dead twin, a switch's narrow register may fill before its first audit.
    for (const PortKey port : ports_) {
      ModelNode& node = fabric_.node(port.guid);
      if (node.is_switch()) node.agent.dead_wide_errors = false;
      // Such a twin seems to work until both registers are full.
      node.agent.wide_errors_stick = false;
    }
    exporter_.options.clear = ClearMode::kAlways;
    give_every_port_errors();
    exporter_.sweep(4);
    Oracle oracle(fabric_);
    exporter_.on_result = [&](const SweepResult& result) { oracle.observe(*result.snapshot); };
    for (int step = 0; step < 30; ++step) {
      if (dice_.chance(0.2)) {
        exporter_.kill();
        fabric_.advance(dice_.up_to(10min));
      }
      const CounterId counter = any_counter();
      for (const PortKey port : ports_) add_burst(port, counter, 0.25);
      exporter_.sweep(3);
      oracle.require_exact(exporter_.snapshot());
    }
    return oracle.breach();
  }

 private:
  CounterId any_counter() {
    return static_cast<CounterId>(dice_.below(dice_.chance(0.5) ? kMainCounters : counters_));
  }

  // Causes are read only on ports that have errors.
  void give_every_port_errors() {
    for (const PortKey port : ports_) {
      for (const CounterId id : {kReceiveErrors, kTransmitDiscards}) fabric_.add(port, id, 1);
    }
  }

  void add_adapter_with_planes() {
    const Guid adapter = fabric_.add_node(NodeType::kAdapter, "planes", 2, kWideErrorsAgent);
    fabric_.node(adapter).has_planes = true;
    fabric_.connect({adapter, 1}, {tree_.leaves[0], 5});
    fabric_.connect({adapter, 2}, {tree_.leaves[1], 5});
    fabric_.set_lid({adapter, 2}, fabric_.lid_of({adapter, 1}));
    ports_ = fabric_.cabled_ports();
  }

  // A subnet manager restarts and hands out other LIDs, its own among them.
  void reassign_lids(Oracle& oracle) {
    const std::vector<PortKey> moved = {
        tree_.hosts[0], tree_.hosts[2], tree_.hosts[3], {tree_.leaves[1], 0}};
    replica_.kill();
    fabric_.rotate_lids(moved);
    // It may be missed by an exporter that is killed in the same sweep.
    for (const PortKey port : moved) {
      if (fabric_.now() - identified_[port.guid] < 2s) oracle.excuse(port.guid, true);
    }
  }

  template <class Value>
  void change_for(Duration time, Value& setting, Value value) {
    setting = value;
    fabric_.after(time, [&setting] { setting = {}; });
  }

  // Up to that share of the narrow register's range.
  void add_burst(PortKey port, CounterId counter, double share) {
    const auto range = static_cast<double>(narrow_limit(counter));
    fabric_.add(port, counter, dice_.below(static_cast<std::uint64_t>(range * share) + 2));
  }

  void set_any_rate() {
    const CounterId counter = dice_.pick(std::array{kSymbolErrors, kReceiveErrors, kQp1Dropped,
                                                    kTransmitWait, kTransmitWords, kTransmitWords});
    const double seconds_to_fill = dice_.pick(std::array{8.0, 60.0, 600.0});
    fabric_.set_rate(dice_.pick(ports_), counter,
                     static_cast<double>(narrow_limit(counter)) / seconds_to_fill);
  }

  WireFaults any_faults() {
    const auto maybe = [this](double most) {
      return dice_.chance(0.5) ? most * dice_.fraction() : 0;
    };
    return {.loss = maybe(0.1),
            .unreported_loss = maybe(0.5),
            .lost_clear_reply = maybe(1),
            .send_failure = maybe(0.05),
            .duplicate = maybe(0.2),
            .busy = maybe(0.1),
            .delayed = maybe(0.1),
            .garbage = maybe(0.1),
            .missed_by_discovery = maybe(0.2)};
  }

  Guid any_victim() {
    return dice_.pick(
        std::array{tree_.hosts[2].guid, tree_.hosts[3].guid, tree_.leaves[1], tree_.spines[0]});
  }

  void swap_lids_unseen() {
    exporter_.kill();
    replica_.kill();
    fabric_.swap_lids({any_victim(), 1}, {any_victim(), 1});
  }

  void swap_lids_silently(Oracle& oracle) {
    replica_.kill();
    const std::array swapped = {any_victim(), any_victim()};
    fabric_.swap_lids({swapped[0], 1}, {swapped[1], 1});
    for (const Guid guid : swapped) oracle.excuse(guid, fabric_.now() - identified_[guid] < 2s);
  }

  void cause_trouble(Oracle& oracle) {
    const PortKey port = dice_.pick(ports_);
    const Guid victim = any_victim();
    const Duration outage = dice_.up_to(dice_.chance(0.5) ? 5s : 60s);
    const std::vector<std::function<void()>> troubles = {
        [&] { add_burst(port, any_counter(), 1.5); },
        [&] { add_burst(port, kSymbolErrors, 1); },
        [&] { set_any_rate(); },
        [&] { fabric_.clear_narrow(port, any_counter()); },
        [&] { fabric_.clear_all(port); },
        [&] { fabric_.flap(port); },
        [&] { fabric_.reboot(victim, outage); },
        [&] {
          fabric_.node(victim).hang();
          fabric_.after(outage, [this, victim] { fabric_.node(victim).hang(false); });
        },
        [&] { fabric_.swap_cables(tree_.hosts[2], tree_.hosts[3]); },
        [&] {
          fabric_.swap_cables({tree_.leaves[1], 3}, {tree_.leaves[1], 4});
        },
        [&] { swap_lids_unseen(); },
        [&] { reassign_lids(oracle); },
        [&] { change_for(outage, fabric_.node(victim).service_time, dice_.up_to(1s)); },
        [&] { change_for(outage, fabric_.node(victim).booting, true); },
        [&] { change_for(outage, fabric_.node(victim).performance_silent, true); },
        [&] { exporter_.wire.move_p_key(); },
        [&] { fabric_.step_wall_clock(-outage / 2); },
        [&] { fabric_.add(port, kLinkDowned, 255); },
        [&] {
          Tally& tally = fabric_.port(port).tally(kSymbolErrors);
          tally.wide_garbage = wide_register(fabric_.node(port.guid).agent, fabric_.port(port),
                                             kSymbolErrors, fabric_.now());
        },
        [&] {
          if (silent_swaps_) swap_lids_silently(oracle);
        },
        [&] { fabric_.port(port).tally(kReceiveErrors).wide_garbage = ~std::uint64_t{0} - 39; },
        [&] {
          exporter_.wire.remove_device();
          fabric_.after(outage, [this] { exporter_.wire.restore_device(); });
        },
        [&] { exporter_.kill(); },
        [&] {
          exporter_.kill();
          fabric_.advance(outage);
          if (dice_.chance(0.7)) return;
          exporter_.state.clear();
          oracle.expect_lost_state();
        }};
    dice_.pick(troubles)();
  }

  void recover(Oracle& oracle) {
    exporter_.wire.faults = {};
    exporter_.options.clear = ClearMode::kAlways;
    exporter_.monitor().reconfigure(exporter_.options);
    exporter_.run_for(1min);  // The last reboots end.
    for (const PortKey port : ports_) {
      for (CounterId id = 0; id < counters_; ++id) fabric_.set_rate(port, id, 0);
      // The documented limits: a twin that has worked, and stops when the narrow register is full.
      if (fabric_.port(port).tally(kSymbolErrors).wide_garbage)
        fabric_.clear_narrow(port, kSymbolErrors);
      if (!fabric_.node(port.guid).agent.wide_errors_stick) continue;
      for (CounterId id = 0; id < kTransmitWords; ++id) fabric_.add(port, id, narrow_limit(id));
    }
    give_every_port_errors();
    exporter_.run_for(10min);
    oracle.mark(exporter_.sweep());
    for (const PortKey port : ports_) {
      for (CounterId id = 0; id < counters_; ++id) fabric_.add(port, id, 2);
    }
    oracle.require_exact(exporter_.sweep(17));
  }

  FabricModel fabric_;
  Dice& dice_ = fabric_.dice;
  Tree tree_;
  std::vector<PortKey> ports_ = fabric_.cabled_ports();
  // The optional collectors make a history several times slower.
  CounterId counters_ =
      static_cast<CounterId>(dice_.chance(0.25) ? counter_table().size() : kMainCounters);
  // Most histories go without, as each such swap blunts the oracle.
  bool silent_swaps_ = dice_.chance(0.3);
  std::map<Guid, Instant> identified_;
  ModelExporter exporter_{fabric_, tree_.hosts[0]};
  ModelExporter replica_{fabric_, tree_.hosts[1]};
};

}  // namespace

std::string play_troubled_history(std::uint64_t seed) { return History(seed).play_troubled(); }

std::string play_calm_history(std::uint64_t seed) { return History(seed).play_calm(); }

}  // namespace ibfabric::model
