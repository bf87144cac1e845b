// The least that a sweep can cost: one request for each "LID PORT ATTRIBUTE" line of a file, with
// a fixed number in flight and nothing done with the replies. Prints the seconds.

#include <infiniband/umad.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <vector>

#include "fabric/clock.h"
#include "fabric/mad/mad.h"

namespace ibfabric {
namespace {

constexpr std::size_t kWindow = 64;
constexpr int kTimeoutMillis = 1000;

struct BareRequest {
  int turn;  // Each agent's first request goes before any agent's second.
  Lid lid;
  PortNumber port;
  PerformanceAttribute attribute;
};

std::vector<BareRequest> read_requests(const char* path) {
  std::vector<BareRequest> requests;
  std::map<int, int> turns;
  std::ifstream file(path);
  for (int lid = 0, port = 0, attribute = 0; file >> lid >> port >> attribute;) {
    requests.push_back({turns[lid]++, static_cast<Lid>(lid), static_cast<PortNumber>(port),
                        static_cast<PerformanceAttribute>(attribute)});
  }
  std::ranges::stable_sort(requests, {}, &BareRequest::turn);
  return requests;
}

bool exchange_all(const std::vector<BareRequest>& requests, int fd, int agent) {
  std::vector<std::uint8_t> buffer(umad_size() + Mad::kSize);
  void* umad = buffer.data();
  for (std::size_t sent = 0, received = 0; received < requests.size(); ++received) {
    for (; sent < std::min(requests.size(), received + kWindow); ++sent) {
      const BareRequest& request = requests[sent];
      Mad mad = Mad::performance(Method::kGet, request.attribute, request.port);
      mad.set_transaction(static_cast<std::uint32_t>(sent + 1));
      std::memcpy(umad_get_mad(umad), mad.bytes.data(), Mad::kSize);
      umad_set_addr(umad, request.lid, 1, 0, static_cast<int>(0x80010000U));
      if (umad_send(fd, agent, umad, Mad::kSize, kTimeoutMillis, 0) < 0) return false;
    }
    // ibsim's poll() can wake for nothing, so one failure is not the end.
    for (int failures = 0, length = Mad::kSize; umad_recv(fd, umad, &length, kTimeoutMillis) < 0;
         length = Mad::kSize) {
      if (++failures == 10) return false;
    }
    if (umad_status(umad) != 0) return false;
  }
  return true;
}

}  // namespace
}  // namespace ibfabric

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: bare_loop FILE\n";
    return 2;
  }
  const auto requests = ibfabric::read_requests(argv[1]);
  const int fd = umad_open_port(nullptr, 0);
  const int agent =
      umad_register(fd, ibfabric::kMadClasses[ibfabric::kPerformanceClass].id, 1, 0, nullptr);
  const auto start = std::chrono::steady_clock::now();
  if (requests.empty() || agent < 0 || !ibfabric::exchange_all(requests, fd, agent)) {
    std::cerr << "bare_loop: a port could not be read\n";
    return 1;
  }
  std::cout << ibfabric::to_seconds(std::chrono::steady_clock::now() - start) << '\n';
}
