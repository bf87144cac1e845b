#pragma once

#include <map>
#include <vector>

#include "fabric/mad/local_port.h"
#include "fabric/mad/transport.h"

namespace ibfabric {

// The real fabric, through one libibumad handle for each queue pair.
class UmadTransport final : public Transport {
 public:
  explicit UmadTransport(AccessOptions options) : options_(std::move(options)) {}
  UmadTransport(const UmadTransport&) = delete;
  UmadTransport& operator=(const UmadTransport&) = delete;
  ~UmadTransport() override { close(); }

  std::optional<std::string> open() override;
  void close() override;
  Sent send(const Address& to, const Mad& mad, Duration timeout) override;
  Received receive(Mad& mad, Instant deadline) override;
  Instant now() const override { return std::chrono::steady_clock::now(); }
  UnixMillis wall_time() const override { return system_time(); }

  // The ports last opened.
  const PortChoice& ports() const { return ports_; }

 private:
  struct Handle {
    int fd = -1;
    std::map<std::uint8_t, int> agents;  // By class.
    int outstanding = 0;
    Instant awaited_until;  // A request that the kernel loses is never reported.
  };

  Handle& handle_of(const MadClass& mad_class) {
    return mad_class.queue_pair == QueuePair::kSubnetManagement ? subnet_ : performance_;
  }
  Received read(Handle& handle, Mad& mad);

  AccessOptions options_;
  PortChoice ports_;
  Handle subnet_;
  Handle performance_;
  std::vector<std::uint8_t> buffer_;
};

}  // namespace ibfabric
