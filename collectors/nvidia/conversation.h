#pragma once

#include <optional>

#include "fabric/nvidia/attributes.h"
#include "fabric/subnet/subnet.h"

namespace ibfabric::nvidia {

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

 private:
  Task<Mad> ask(const Attribute& attribute, unsigned index);

  Subnet& subnet_;
  PortKey agent_;
  bool broken_ = false;
};

}  // namespace ibfabric::nvidia
