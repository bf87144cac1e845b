#include "fabric/mad/umad_transport.h"

#include <fmt/format.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <thread>
#include <utility>

#include "fabric/nvidia/requests.h"

namespace ibfabric {
namespace {

constexpr int kGeneralServicesQKey = static_cast<int>(0x80010000U);

std::string explain_open_failure(const LocalPort& port, int result, int error) {
  std::string cause = std::generic_category().message(error);
  if (result == -EOPNOTSUPP) {
    cause = "the ib_umad module is not loaded (run 'modprobe ib_umad')";
  } else if (error == EACCES || error == EPERM) {
    cause = "permission denied (give this user read and write access to /dev/infiniband/umad*)";
  } else if (error == ENOENT) {
    cause = "its /dev/infiniband/umad* file is missing (in a container, pass the device in)";
  }
  return fmt::format("cannot open {} port {}: {}", port.device, port.number, cause);
}

bool means_device_gone(int error) {
  return error == EIO || error == ENODEV || error == EINVAL || error == EBADF;
}

}  // namespace

std::optional<std::string> UmadTransport::open() {
  close();
  PortChoice choice = choose_ports(list_local_ports(), options_);
  if (!choice.problem.empty()) return choice.problem;
  ports_ = std::move(choice);
  // A host may sit on several subnets, and this process watches one.
  options_.device = ports_.performance.device;
  options_.port = ports_.performance.number;

  std::optional<std::string> problem;
  for (std::size_t i = 0; i < kMadClasses.size() && !problem; ++i) {
    Handle& handle = handle_of(kMadClasses[i]);
    const LocalPort& port = &handle == &subnet_ ? ports_.subnet : ports_.performance;
    errno = 0;
    if (handle.fd < 0) handle.fd = umad_open_port(port.device.c_str(), port.number);
    const int agent =
        handle.fd < 0 ? handle.fd : umad_register(handle.fd, kMadClasses[i].id, 1, 0, nullptr);
    if (agent < 0) problem = explain_open_failure(port, agent, errno != 0 ? errno : -agent);
    if (agent >= 0) handle.agents[kMadClasses[i].id] = agent;
  }
  if (problem) close();
  // The header's size is only settled by the first open.
  buffer_.resize(umad_size() + Mad::kSize);
  return problem;
}

void UmadTransport::close() {
  // ibsim's preloaded library crashes the process when a reply arrives for a closed port.
  const Instant replies_due = std::max(subnet_.awaited_until, performance_.awaited_until);
  for (Mad late; subnet_.outstanding + performance_.outstanding > 0 && now() < replies_due;) {
    if (receive(late, replies_due) == Received::kDeviceLost) break;
  }
  for (Handle* handle : {&subnet_, &performance_}) {
    for (const auto& [mad_class, agent] : handle->agents) umad_unregister(handle->fd, agent);
    if (handle->fd >= 0) umad_close_port(handle->fd);
    *handle = {};
  }
}

Sent UmadTransport::send(const Address& to, const Mad& mad, Duration timeout) {
  // Every MAD but discovery's leaves through here, and one wrong bit in this class can reset a
  // chip.
  if (mad.mad_class() == kNvidiaClass && !nvidia::is_allowed_vendor_request(mad)) {
    return Sent::kFailed;
  }
  const MadClass& mad_class = kMadClasses.at(mad.mad_class());
  Handle& handle = handle_of(mad_class);
  if (handle.fd < 0) return Sent::kDeviceLost;
  // A reply that was given up on would be counted for this request, whose own would then stay
  // unread, and so on for ever.
  for (Mad late; handle.outstanding == 0;) {
    const Received got = read(handle, late);
    if (got == Received::kNothing || got == Received::kDeviceLost) break;
  }
  void* umad = buffer_.data();
  std::memset(umad, 0, umad_size());
  std::memcpy(umad_get_mad(umad), mad.bytes.data(), Mad::kSize);

  if (mad_class.queue_pair == QueuePair::kSubnetManagement) {
    umad_set_addr(umad, to.lid, 0, 0, 0);
  } else {
    const std::vector<std::uint16_t>& table = ports_.performance.p_keys;
    const auto p_key = std::ranges::find(table, to.p_key.value_or(options_.p_key));
    if (p_key == table.end()) return Sent::kFailed;
    umad_set_addr(umad, to.lid, static_cast<int>(to.queue_pair),
                  to.service_level.value_or(options_.service_level), kGeneralServicesQKey);
    umad_set_pkey(umad, static_cast<int>(p_key - table.begin()));
  }

  // Retries are the pipeline's: the kernel's could apply a clear twice. Timeout 0 means no reply.
  const int timeout_ms = std::max(1, static_cast<int>(to_millis(timeout)));
  if (umad_send(handle.fd, handle.agents[mad_class.id], umad, Mad::kSize, timeout_ms, 0) == 0) {
    handle.awaited_until = std::max(handle.awaited_until, now() + 2 * timeout);
    ++handle.outstanding;
    return Sent::kYes;
  }
  // The kernel also says EINVAL of one bad address, so that alone proves nothing.
  return errno != EINVAL && means_device_gone(errno) ? Sent::kDeviceLost : Sent::kFailed;
}

Received UmadTransport::read(Handle& handle, Mad& mad) {
  int length = Mad::kSize;
  if (const int result = umad_recv(handle.fd, buffer_.data(), &length, 0); result < 0) {
    return means_device_gone(-result) ? Received::kDeviceLost : Received::kNothing;
  }
  handle.outstanding = std::max(0, handle.outstanding - 1);
  std::memcpy(mad.bytes.data(), umad_get_mad(buffer_.data()), Mad::kSize);
  // The rest of a short reply would be stale bytes of an earlier one.
  const bool whole = umad_status(buffer_.data()) == 0 && length == Mad::kSize;
  return whole ? Received::kReply : Received::kTimeout;
}

Received UmadTransport::receive(Mad& mad, Instant deadline) {
  if (subnet_.fd < 0) {
    std::this_thread::sleep_until(deadline);
    return Received::kNothing;
  }
  for (;;) {
    for (Handle* handle : {&subnet_, &performance_}) {
      if (handle->outstanding == 0) continue;
      if (const Received got = read(*handle, mad); got != Received::kNothing) return got;
    }
    const Instant start = now();
    if (start >= deadline) return Received::kNothing;
    for (Handle* handle : {&subnet_, &performance_}) {
      if (start > handle->awaited_until) handle->outstanding = 0;
    }
    // ibsim's poll() watches one descriptor, so with replies due on both, they take turns.
    const bool both = subnet_.outstanding > 0 && performance_.outstanding > 0;
    Handle& watched = subnet_.outstanding > 0 && !both ? subnet_ : performance_;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(deadline - start);
    umad_poll(watched.fd, both ? 1 : static_cast<int>(std::min<std::int64_t>(wait.count(), 1000)));
    if (const Received got = read(watched, mad); got != Received::kNothing) return got;
  }
}

}  // namespace ibfabric
