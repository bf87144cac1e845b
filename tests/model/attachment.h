#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "fabric/discovery/discovery.h"
#include "fabric/mad/transport.h"
#include "tests/model/fabric_model.h"

namespace ibfabric::model {

// Probabilities are for each packet.
struct WireFaults {
  double loss = 0;             // Of a request, and again of its reply.
  double unreported_loss = 0;  // The share of losses that no timeout reports.
  double lost_clear_reply = 0;
  double send_failure = 0;
  double duplicate = 0;
  double busy = 0;
  double delayed = 0;  // By up to `longest_delay` each way, which also reorders.
  Duration longest_delay = std::chrono::milliseconds(300);
  // A good status over counters that are all zeros, all ones or absurdly high, or over one false
  // error count. It never hits a port twice in a minute: a lie that is repeated cannot be told from
  // the truth.
  double garbage = 0;
  double missed_by_discovery = 0;  // For each link.
};

struct Request {
  Instant time;  // When it was sent.
  Address to;
  Mad mad;
  PortKey target;  // The node that got it, if any, with the port that a performance MAD selects.

  bool is(PerformanceAttribute attribute) const {
    return mad.mad_class() == kPerformanceClass &&
           mad.attribute() == static_cast<std::uint16_t>(attribute);
  }
  bool is(SubnetAttribute attribute) const {
    return mad.is_subnet() && mad.attribute() == static_cast<std::uint16_t>(attribute);
  }
  bool is_vendor() const { return mad.mad_class() == kNvidiaClass; }
  bool is_set() const { return mad.method() == Method::kSet; }
};

struct ClassLoad {
  std::uint64_t sent = 0;
  int peak_in_flight = 0;
  int peak_per_destination = 0;
  std::size_t peak_per_second = 0;  // In any window of one second.
};

// What one exporter has put on the fabric. Assign {} to start again.
struct Load {
  ClassLoad performance;
  ClassLoad subnet;
  ClassLoad vendor;
  std::vector<Request> sets;
  std::vector<Request> requests;  // Only while Attachment::keeps_requests.
  int discoveries = 0;
  std::uint64_t discovery_smps = 0;

  std::size_t count(const std::function<bool(const Request&)>& matches) const;
};

// One exporter's way into the model, at one port.
class Attachment final : public Transport, public Discoverer {
 public:
  Attachment(FabricModel& fabric, PortKey local) : fabric_(fabric), local_(local) {}

  std::optional<std::string> open() override;
  void close() override { session_.reset(); }
  Sent send(const Address& to, const Mad& mad, Duration timeout) override;
  Received receive(Mad& mad, Instant deadline) override;
  Instant now() const override { return fabric_.now(); }
  UnixMillis wall_time() const override { return fabric_.wall_time(); }

  void start() override;
  std::optional<DiscoveryResult> poll() override;
  void abandon() override { discovery_.reset(); }
  // What a discovery would find now.
  Topology walk();

  // An open handle stays dead after the device returns.
  void remove_device();
  void restore_device() { device_present_ = true; }

  // Performance MADs reach no other node until the port is opened again.
  void move_p_key() { p_key_moved_ = true; }

  bool in_partition = true;            // If not, opening the port again does not help.
  bool drops_lid_routed_smps = false;  // As XDR fabrics may.
  WireFaults faults;
  Duration latency = std::chrono::microseconds(25);  // Each way.
  Duration vendor_service_time = std::chrono::milliseconds(1);
  Duration discovery_time = std::chrono::milliseconds(50);
  std::string discovery_problem;  // Discoveries fail while it is set.
  // Sees each reply as it leaves its agent, and may change it. False loses it.
  std::function<bool(const Request&, Mad& reply)> tamper;
  bool keeps_requests = false;
  Load load;

 private:
  struct ClassState {
    std::unordered_map<std::uint32_t, Lid> in_flight;
    std::deque<Instant> last_second;
  };

  // Packets on their way hold this weakly, so they die with the handle that sent them.
  struct Session {
    std::array<ClassState, kMadClasses.size()> classes;
    std::deque<std::pair<Received, Mad>> inbox;
    bool dead = false;

    ClassState& of(const Mad& mad) { return classes.at(mad.mad_class()); }
  };

  Duration travel_time();
  Duration service_time(const Request& request);
  void count_sent(const Request& request);
  void arrive(Request request, Instant deadline);
  std::optional<Mad> answer(Request& request);
  std::optional<Mad> answer_vendor(ModelNode& node, PortNumber arrival, const Mad& request);
  void garble(const Request& request, Mad& reply);
  void deliver(Duration delay, Received kind, const Mad& mad);
  void time_out(const Mad& request, Instant deadline);

  FabricModel& fabric_;
  PortKey local_;
  bool device_present_ = true;
  bool p_key_moved_ = false;
  std::shared_ptr<Session> session_;
  std::map<PortKey, Instant> garbled_at_;
  std::optional<DiscoveryResult> discovery_;
  Instant discovery_ends_;
};

}  // namespace ibfabric::model
