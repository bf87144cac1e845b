#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "fabric/discovery/discovery.h"
#include "fabric/file_descriptor.h"
#include "fabric/mad/umad_transport.h"

namespace ibfabric {

// When this is its only argument, main() must return run_discovery_child() at once.
inline constexpr std::string_view kDiscoveryChildArgument = "--discovery-child";

struct DiscoveryOptions {
  int window = 4;
  Duration smp_timeout = std::chrono::milliseconds(200);
  int retries = 2;
  std::uint64_t m_key = 0;
  Duration deadline = std::chrono::minutes(5);
  std::vector<std::string> command = {"/proc/self/exe", std::string(kDiscoveryChildArgument)};
};

// libibnetdisc can abort, hang and leak, so each walk gets a process of its own.
class ChildDiscoverer final : public Discoverer {
 public:
  ChildDiscoverer(const UmadTransport& transport, DiscoveryOptions options)
      : transport_(transport), options_(std::move(options)) {}
  ChildDiscoverer(const ChildDiscoverer&) = delete;
  ChildDiscoverer& operator=(const ChildDiscoverer&) = delete;
  ~ChildDiscoverer() override;

  // From the next start() on.
  void set_options(DiscoveryOptions options) { options_ = std::move(options); }
  void start() override;
  std::optional<DiscoveryResult> poll() override;
  void abandon() override;

 private:
  const UmadTransport& transport_;
  DiscoveryOptions options_;
  pid_t child_ = -1;
  FileDescriptor socket_;
  Instant deadline_;
  std::string answer_;
  std::string start_problem_;
};

int run_discovery_child();

}  // namespace ibfabric
