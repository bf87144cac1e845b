// Makes ibsim's switches answer as Quantum-2 and its adapters as ConnectX-7. It wraps libibumad,
// and goes in LD_PRELOAD before ibsim's own library. NVIDIA_DEVICES names the steering file, and
// NVIDIA_REQUESTS may name a file that gets each class 0x0A request as a line of hex.
//
// A vendor request travels through ibsim as a Get of NodeInfo, whose reply tells which device to
// ask. So routes, pulled cables and lost packets apply to it, and umad_poll needs no wrapping.

#include <dlfcn.h>
#include <endian.h>
#include <infiniband/umad.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>

#include "simulation/nvidia/bytes.h"
#include "simulation/nvidia/steering.h"

namespace nvidia_device {
namespace {

constexpr int kSubnetClass = 0x01, kDirectedClass = 0x81, kPerformanceClass = 4, kVendorClass = 10;
constexpr int kClassPortInfo = 0x01, kPortCounters = 0x12, kPortCountersExtended = 0x1D;
constexpr int kFecCounters = 0x1F;
constexpr int kNodeInfo = 0x11, kPortInfo = 0x15;
constexpr int kData = 64;

// Not RTLD_NEXT: mstflint loads libibumad privately, with dlopen.
template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libibumad.so.3", RTLD_NOW), name));
}

int real_send(int fd, int agent, void* umad, int length, int timeout_ms, int retries) {
  static auto* const function = original<decltype(umad_send)>("umad_send");
  return function(fd, agent, umad, length, timeout_ms, retries);
}

int real_recv(int fd, void* umad, int* length, int timeout_ms) {
  static auto* const function = original<decltype(umad_recv)>("umad_recv");
  return function(fd, umad, length, timeout_ms);
}

Bytes mad_in(void* umad) { return {{static_cast<std::uint8_t*>(umad_get_mad(umad)), 256}}; }

Datagram copy_of(Bytes mad) {
  Datagram copy;
  std::ranges::copy(mad.all, copy.begin());
  return copy;
}

std::string setting(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

// By descriptor and the low half of the transaction ID.
using Exchange = std::pair<int, std::uint64_t>;

struct State {
  std::mutex mutex;
  Steering steering{setting("NVIDIA_DEVICES")};
  std::ofstream request_log{setting("NVIDIA_REQUESTS"), std::ios::app};
  std::map<Exchange, Datagram> vendor_requests;
  // ibsim has only narrow error counters, so a request for the wide ones asks for those first.
  std::map<Exchange, std::optional<Datagram>> narrow_counters;
  // Nor has it FEC counters, so it is asked for PortCounters in their place.
  std::set<Exchange> fec_requests;
};

// Never destroyed: other threads may run on while the process ends.
State& state() {
  static auto* const instance = new State;
  return *instance;
}

Steering::WideErrors& extra_errors(void* umad) {
  return state().steering.wide_errors(be16toh(umad_get_mad_addr(umad)->lid),
                                      mad_in(umad).all[kData + 1]);
}

// Rewrites the request into the one that ibsim must see, and returns whether the original follows.
bool substitute(int fd, void* umad) {
  const Bytes mad = mad_in(umad);
  const Exchange exchange{fd, mad.get(12, 4)};
  const std::scoped_lock lock(state().mutex);
  if (mad.all[1] == kPerformanceClass && mad.get(16, 2) == kFecCounters) {
    state().fec_requests.insert(exchange);
    mad.all[3] = 0x01;  // A Get, whatever was asked.
    mad.put(16, 2, kPortCounters);
    return false;
  }
  if (mad.all[1] == kPerformanceClass) {
    const std::uint64_t selected = mad.get(kData + 4, 4);
    for (int i = 0; std::uint64_t & extra : extra_errors(umad)) {
      if ((selected >> i++ & 1) != 0 && mad.all[3] == 0x02) extra = 0;
    }
    mad.put(16, 2, kPortCounters);
    std::fill(&mad.all[kData + 2], mad.all.data() + mad.all.size(), 0);
    mad.put(kData + 2, 2, selected & 0xFFF);
    mad.put(kData + 18, 1, selected >> 12 & 1);
    state().narrow_counters[exchange].reset();
    return true;
  }
  for (const std::uint8_t byte : mad.all) {
    state().request_log << "0123456789abcdef"[byte >> 4] << "0123456789abcdef"[byte & 15];
  }
  state().request_log << std::endl;
  state().vendor_requests[exchange] = copy_of(mad);
  std::fill(mad.all.begin() + 16, mad.all.end(), 0);
  mad.put(0, 4, 0x01010101);  // A Get, routed by LID.
  mad.put(16, 2, kNodeInfo);
  umad_get_mad_addr(umad)->qpn = 0;
  return false;
}

void answer_as_device(void* umad, const Datagram& request) {
  const Bytes mad = mad_in(umad);
  const Bytes node = mad.from(kData);
  std::optional<Datagram> reply;
  if (umad_status(umad) == 0) {
    Steering& steering = state().steering;
    Device& device = steering.device(node.get(12, 8), node.all[2] == 2, node.all[3]);
    reply = answer(device, request, steering.now(), node.all[36]);
  }
  if (!reply) static_cast<ib_user_mad*>(umad)->status = ETIMEDOUT;
  const std::uint64_t transaction = mad.get(8, 8);
  std::ranges::copy(reply.value_or(request), mad.all.begin());
  mad.put(8, 8, transaction);
}

void widen_errors(Bytes narrow, const Steering::WideErrors& extra, Bytes wide) {
  const std::array counts = {narrow.get(4, 2),       narrow.get(6, 1),       narrow.get(7, 1),
                             narrow.get(8, 2),       narrow.get(10, 2),      narrow.get(12, 2),
                             narrow.get(14, 2),      narrow.get(16, 1),      narrow.get(17, 1),
                             narrow.get(19, 1) >> 4, narrow.get(19, 1) & 15, narrow.get(22, 2),
                             narrow.get(40, 4),      narrow.get(20, 2)};
  for (int i = 0; i < std::ssize(counts); ++i) wide.put(72 + 8 * i, 8, counts.at(i) + extra.at(i));
}

// Returns false for a reply that the program did not ask for.
bool rewrite_reply(int fd, void* umad) {
  const Bytes mad = mad_in(umad);
  const Bytes data = mad.from(kData);
  const Exchange exchange{fd, mad.get(12, 4)};
  const std::uint64_t attribute = mad.get(16, 2);
  const bool is_good =
      umad_status(umad) == 0 && mad.all[3] == 0x81 && (mad.get(4, 2) & 0x7FFF) == 0;
  const std::scoped_lock lock(state().mutex);

  if (mad.all[1] == kSubnetClass && state().vendor_requests.contains(exchange)) {
    answer_as_device(umad, state().vendor_requests.extract(exchange).mapped());
  } else if (mad.all[1] == kPerformanceClass && state().fec_requests.erase(exchange) != 0) {
    mad.put(16, 2, kFecCounters);
    std::ranges::fill(data.all.subspan(2), 0);
    data.put(44, 4,
             static_cast<std::uint64_t>(5 * state().steering.now()));  // Lane 0's corrections.
  } else if (mad.all[1] == kPerformanceClass && state().narrow_counters.contains(exchange)) {
    if (attribute == kPortCounters) {
      if (is_good) state().narrow_counters[exchange] = copy_of(mad);
      return false;
    }
    if (auto narrow = state().narrow_counters.extract(exchange).mapped()) {
      widen_errors(Bytes{*narrow}.from(kData), extra_errors(umad), data);
    } else if (is_good) {
      static_cast<ib_user_mad*>(umad)->status = ETIMEDOUT;  // Zeros would pass for a clear.
    }
  } else if (is_good && mad.all[1] == kPerformanceClass && attribute == kClassPortInfo) {
    data.all[7] |= 0x40;  // CapabilityMask2 bit 1: 64-bit error counters.
  } else if (is_good && (mad.all[1] == kSubnetClass || mad.all[1] == kDirectedClass)) {
    if (attribute == kNodeInfo) {
      data.put(30, 2, Device{.is_switch = data.all[2] == 2}.device_id());
      data.put(37, 3, 0x0002C9);
    }
    // A switch's outer ports have no CapabilityMask. Bit 20 offers the vendor class.
    if (attribute == kPortInfo && data.get(20, 4) != 0) data.all[21] |= 0x10;
  }
  return true;
}

}  // namespace
}  // namespace nvidia_device

// ibsim's library delivers by class, so NodeInfo's class must lead to the same descriptor.
int umad_register(int portid, int mgmt_class, int mgmt_version, std::uint8_t rmpp_version,
                  long method_mask[16 / sizeof(long)]) {
  static auto* const real = nvidia_device::original<decltype(umad_register)>("umad_register");
  if (mgmt_class == nvidia_device::kVendorClass) {
    real(portid, nvidia_device::kSubnetClass, 1, 0, nullptr);
  }
  return real(portid, mgmt_class, mgmt_version, rmpp_version, method_mask);
}

int umad_send(int portid, int agentid, void* umad, int length, int timeout_ms, int retries) {
  namespace device = nvidia_device;
  const device::Bytes mad = device::mad_in(umad);
  const bool lacks_attribute =
      mad.get(16, 2) == device::kPortCountersExtended || mad.get(16, 2) == device::kFecCounters;
  if (mad.all[1] == device::kVendorClass ||
      (mad.all[1] == device::kPerformanceClass && lacks_attribute)) {
    std::vector<std::uint8_t> other(umad_size() + mad.all.size());
    std::memcpy(other.data(), umad, umad_size() + std::min<std::size_t>(length, mad.all.size()));
    const bool original_follows = device::substitute(portid, other.data());
    const int result = device::real_send(portid, agentid, other.data(), 256, timeout_ms, retries);
    if (result != 0 || !original_follows) return result;
  }
  return device::real_send(portid, agentid, umad, length, timeout_ms, retries);
}

int umad_recv(int portid, void* umad, int* length, int timeout_ms) {
  for (const int room = *length;; *length = room) {
    const int agent = nvidia_device::real_recv(portid, umad, length, timeout_ms);
    if (agent < 0 || nvidia_device::rewrite_reply(portid, umad)) return agent;
    // The reply that the program waits for is right behind.
    if (timeout_ms >= 0) timeout_ms = std::max(timeout_ms, 1000);
  }
}
