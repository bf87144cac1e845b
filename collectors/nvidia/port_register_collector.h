#pragma once

#include <map>
#include <optional>
#include <vector>

#include "collectors/nvidia/conversation.h"
#include "collectors/visiting_collector.h"

namespace ibfabric::nvidia {

// Reads registers port by port. It first learns what each chip offers, and how it numbers its
// ports.
class PortRegisterCollector : public VisitingCollector {
 public:
  using VisitingCollector::VisitingCollector;

 protected:
  struct PortVisit {
    Subnet& subnet;
    const MonitorOptions& options;
    Conversation& talk;
    PortFeatures features;
    PortKey port;
    unsigned local_port;  // The chip's own number for it, which registers take.
  };

  // Each port of a visit gets one of these two calls.
  virtual Task<> read_port(const PortVisit& visit) = 0;
  virtual void note_unreadable(PortKey /*port*/) {}

  void forget_absent(const Topology& topology) override;

 private:
  // What holds until a device restarts.
  struct Chip {
    GeneralInfo info;
    std::optional<PortFeatures> features;
    std::vector<unsigned> local_ports;  // Of a switch, by InfiniBand's number. 0 is none.
  };

  Task<bool> visit(const Visit& visit) final;
  // Brings `chip` up to date. Returns its features, or nothing if its ports cannot be read.
  static Task<std::optional<PortFeatures>> refresh(Chip& chip, Conversation& talk, bool is_switch);
  static std::optional<unsigned> local_port(const Chip& chip, const Visit& visit, PortKey port);

  std::map<PortKey, Chip> chips_;
};

}  // namespace ibfabric::nvidia
