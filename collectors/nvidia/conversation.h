#pragma once

#include <map>
#include <optional>

#include "fabric/nvidia/attributes.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric::nvidia {

// What holds until a device restarts.
struct Chip {
  GeneralInfo info;
  std::optional<PortFeatures> features;
  std::optional<std::map<PortNumber, unsigned>> local_ports;  // Of a switch.
};

// The requests of one visit. After the first that gets no answer, it sends no more.
class Conversation {
 public:
  Conversation(Subnet& subnet, PortKey agent) : subnet_(subnet), agent_(agent) {}

  // Without a good reply the MAD is empty, and decoders find nothing in it.
  template <Query kQuery>
  Task<Mad> ask(unsigned index = 0) {
    return ask(kAttributeOf<kQuery>, index);
  }
  bool is_broken() const { return broken_; }

  // Comes first. Returns whether the device's registers may be read.
  Task<bool> greet(Chip& chip);
  // The same, and makes sure of `features` and `local_ports`.
  Task<bool> greet_for_ports(Chip& chip);
  // The chip's own number for a port, if it has one.
  std::optional<unsigned> local_port(const Chip& chip, PortKey port) const;

 private:
  Task<Mad> ask(const Attribute& attribute, unsigned index);

  Subnet& subnet_;
  PortKey agent_;
  bool broken_ = false;
};

}  // namespace ibfabric::nvidia
