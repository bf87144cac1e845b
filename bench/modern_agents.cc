// Makes ibsim's performance agents like today's firmware. They have 64-bit error counters, and
// each LID serves one request at a time, AGENT_DELAY_US (default 200) each. Every port waits a
// little, and one in 200, which is 1% of the links, has symbol errors. It wraps libibumad, so it
// treats perfquery, ibqueryerrors, OpenSM's PerfMgr and the exporter alike.
// It goes in LD_PRELOAD, before ibsim's own library.

#include <arpa/inet.h>
#include <dlfcn.h>
#include <infiniband/umad.h>
#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint8_t kPerformanceClass = 0x04;
constexpr std::uint8_t kClassPortInfo = 0x01;
constexpr std::uint8_t kPortCounters = 0x12;
constexpr std::uint8_t kPortCountersExtended = 0x1D;
// ibsim's client library deadlocks once a few hundred requests sit in its socket.
constexpr int kMaxInSimulator = 64;

const auto real_send = reinterpret_cast<decltype(&umad_send)>(dlsym(RTLD_NEXT, "umad_send"));
const auto real_recv = reinterpret_cast<decltype(&umad_recv)>(dlsym(RTLD_NEXT, "umad_recv"));

bool is_performance_mad(void* umad) {
  return static_cast<std::uint8_t*>(umad_get_mad(umad))[1] == kPerformanceClass;
}

// Offsets are those of the attribute, which starts at byte 64 of its MAD.
void modernise_reply(void* umad) {
  static const Clock::time_point start = Clock::now();
  auto* const mad = static_cast<std::uint8_t*>(umad_get_mad(umad));
  std::uint8_t* const attribute = mad + 64;
  const auto put = [&](int offset, int size, std::uint64_t value) {
    for (int i = size - 1; i >= 0; --i, value >>= 8) attribute[offset + i] = value & 0xFF;
  };
  const auto millis =
      static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::milliseconds(1));
  const unsigned place = ntohs(umad_get_mad_addr(umad)->lid) * 67U + attribute[1];
  const std::uint64_t errors = place % 200 == 0 ? millis / 50 : 0;
  const std::uint64_t wait = millis * (100 + place % 400);
  if (mad[17] == kClassPortInfo) {
    attribute[7] |= 0x40;  // Bit 1 of CapabilityMask2.
  } else if (mad[17] == kPortCounters) {
    put(4, 2, std::min<std::uint64_t>(errors, UINT16_MAX));
    put(40, 4, std::min<std::uint64_t>(wait, UINT32_MAX));
  } else if (mad[17] == kPortCountersExtended) {
    std::fill(attribute + 72, attribute + 192, 0);  // ibsim leaves stale bytes there.
    put(72, 8, errors);
    put(168, 8, wait);
  }
}

struct Request {
  int fd, agent, length, timeout_ms, retries;
  std::vector<std::uint8_t> umad;
};

class Agents {
 public:
  Agents() {
    std::thread([this] { release_forever(); }).detach();
  }

  void submit(std::uint16_t lid, Request request) {
    const std::scoped_lock lock(mutex_);
    auto& done = busy_until_[lid];
    done = std::max(done, Clock::now()) + delay_;
    const auto entry = waiting_.emplace(done, std::move(request));
    if (entry == waiting_.begin()) changed_.notify_one();
  }

  void answered() {
    const std::scoped_lock lock(mutex_);
    if (in_simulator_-- == kMaxInSimulator) changed_.notify_one();
  }

 private:
  void release_forever() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    prctl(PR_SET_TIMERSLACK, 1);

    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [this] { return !waiting_.empty() && in_simulator_ < kMaxInSimulator; });
      if (const auto due = waiting_.begin()->first; due > Clock::now()) {
        changed_.wait_until(lock, due);
        continue;
      }
      Request r = std::move(waiting_.extract(waiting_.begin()).mapped());
      ++in_simulator_;
      lock.unlock();
      const bool sent =
          real_send(r.fd, r.agent, r.umad.data(), r.length, r.timeout_ms, r.retries) == 0;
      lock.lock();
      if (!sent) --in_simulator_;
    }
  }

  static std::chrono::microseconds configured_delay() {
    const char* text = std::getenv("AGENT_DELAY_US");
    return std::chrono::microseconds(text ? std::atoi(text) : 200);
  }

  const std::chrono::microseconds delay_ = configured_delay();
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<std::uint16_t, Clock::time_point> busy_until_;
  std::multimap<Clock::time_point, Request> waiting_;
  int in_simulator_ = 0;
};

// Never destroyed: its thread runs until the process ends.
Agents& agents() {
  static auto* const instance = new Agents;
  return *instance;
}

}  // namespace

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  if (!is_performance_mad(umad))
    return real_send(portid, agentid, umad, length, timeout_ms, retries);
  const auto* bytes = static_cast<std::uint8_t*>(umad);
  agents().submit(
      umad_get_mad_addr(umad)->lid,
      {portid, agentid, length, timeout_ms, retries, {bytes, bytes + umad_size() + length}});
  return 0;
}

int umad_recv(int portid, void* umad, int* length, int timeout_ms) {
  const int agent = real_recv(portid, umad, length, timeout_ms);
  if (agent >= 0 && is_performance_mad(umad)) {
    agents().answered();
    modernise_reply(umad);
  }
  return agent;
}
