#include "fabric/mad/capture.h"

#include <endian.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// Wireshark takes InfiniBand as ERF records inside a pcap, which is also what ibdump writes.
constexpr std::size_t kPcapFileHeader = 24;
constexpr std::size_t kPcapRecordHeader = 16;
constexpr std::size_t kErfHeader = 16;
constexpr std::size_t kPacketHeaders = 28;                            // LRH, BTH and DETH.
constexpr std::size_t kWirePacket = kPacketHeaders + Mad::kSize + 6;  // With two checksums.
constexpr std::size_t kErfRecord = kErfHeader + kWirePacket;

bool is_for_queue_pair_0(const Mad& mad) { return mad.bytes[1] == 0x01 || mad.bytes[1] == 0x81; }

Mad without_keys(Mad mad) {
  const auto zero = [&](std::size_t from, std::size_t size) {
    std::fill_n(&mad.bytes[from], size, 0);
  };
  const auto is_one_of = [&](std::initializer_list<std::uint16_t> attributes) {
    return std::ranges::count(attributes, mad.attribute()) != 0;
  };
  constexpr std::size_t kData = Mad::kPayloadOffset;
  zero(24, 8);  // M_Key, PM_Key or VS_Key.
  if (is_for_queue_pair_0(mad)) {
    if (is_one_of({0x15})) {
      zero(kData, 8);  // PortInfo's M_Key.
    } else if (is_one_of({0x20})) {
      zero(kData + 8, 8);  // SMInfo's SM_Key.
    } else if (!is_one_of({0x10, 0x11, 0x12, 0x17, 0x33, 0xFF90})) {
      zero(kData, 64);
    }
  } else if (mad.bytes[1] == 0x04 && mad.attribute() < 0xFF00) {
    if (is_one_of({0x01})) {  // ClassPortInfo's P_Key and Q_Key, for redirects and for traps.
      for (const std::size_t p_key : {kData + 30, kData + 62}) {
        zero(p_key, 2);
        zero(p_key + 6, 4);
      }
    }
  } else if (mad.bytes[1] != 0x0A || !is_one_of({0x17, 0x51})) {
    zero(32, Mad::kSize - 32);
  }
  return mad;
}

void write_packet(std::span<std::uint8_t> packet, const Mad& mad, const Address& remote,
                  bool is_outgoing) {
  const auto put = [&](BitField field, std::uint64_t value) { write_field(packet, field, value); };
  const bool is_smp = is_for_queue_pair_0(mad);
  const std::uint32_t own_queue_pair = is_smp ? 0 : 1;
  const Lid own_lid = is_smp ? kPermissiveLid : 0;
  put(at_byte(0, 4), is_smp ? 15 : 0);  // Virtual lane.
  put(at_byte(1, 4), remote.service_level.value_or(0));
  put(at_byte(1, 2, 6), 2);  // A BTH follows.
  put(at_byte(2, 16), is_outgoing ? remote.lid : own_lid);
  put(at_byte(4, 16), kWirePacket / 4);
  put(at_byte(6, 16), is_outgoing ? own_lid : remote.lid);
  put(at_byte(8, 8), 0x64);  // An unreliable datagram.
  put(at_byte(13, 24), is_outgoing ? remote.queue_pair : own_queue_pair);
  put(at_byte(25, 24), is_outgoing ? own_queue_pair : remote.queue_pair);
  std::ranges::copy(without_keys(mad).bytes, packet.begin() + kPacketHeaders);
}

}  // namespace

CapturingTransport::CapturingTransport(Transport& inner, const std::filesystem::path& file,
                                       OnEnd on_end, std::uint64_t limit_bytes)
    : inner_(inner),
      on_end_(std::move(on_end)),
      limit_bytes_(limit_bytes),
      unix_minus_steady_(std::chrono::milliseconds(inner_.wall_time()) -
                         inner_.now().time_since_epoch()),
      // Without O_NONBLOCK, a pipe that nobody reads would stop the exporter.
      file_(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NONBLOCK, 0600)) {
  std::array<std::uint8_t, kPcapFileHeader> header{};
  write_field(header, at_byte(0, 32), 0xA1B23C4D);  // Times are in nanoseconds.
  write_field(header, at_byte(4, 32), 0x00020004);  // Version 2.4.
  write_field(header, at_byte(16, 32), kErfRecord);
  write_field(header, at_byte(20, 32), 197);  // LINKTYPE_ERF.
  const std::optional<std::string> problem =
      file_.is_open() ? append(header) : std::generic_category().message(errno);
  if (problem) {
    throw InputError(fmt::format("cannot write the capture {}: {}", file.string(), *problem));
  }
}

Sent CapturingTransport::send(const Address& to, const Mad& mad, Duration timeout) {
  const Sent sent = inner_.send(to, mad, timeout);
  if (sent == Sent::kYes && !ended_) {
    asked_[mad.transaction()] = to;
    record(mad, to, true);
  }
  return sent;
}

Received CapturingTransport::receive(Mad& mad, Instant deadline) {
  const Received got = inner_.receive(mad, deadline);
  if (ended_ || (got != Received::kReply && got != Received::kTimeout)) return got;
  const auto asked = asked_.extract(mad.transaction());
  const Address unknown{.queue_pair = is_for_queue_pair_0(mad) ? 0U : 1U};
  if (got == Received::kReply) record(mad, asked ? asked.mapped() : unknown, false);
  return got;
}

void CapturingTransport::record(const Mad& mad, const Address& remote, bool is_outgoing) {
  constexpr std::uint64_t kNanosPerSecond = 1'000'000'000;
  const std::uint64_t time = (now().time_since_epoch() + unix_minus_steady_).count();
  const std::uint64_t seconds = time / kNanosPerSecond;
  const std::uint64_t nanos = time % kNanosPerSecond;

  std::array<std::uint8_t, kPcapRecordHeader + kErfRecord> bytes{};
  write_field(bytes, at_byte(0, 32), seconds);
  write_field(bytes, at_byte(4, 32), nanos);
  write_field(bytes, at_byte(8, 32), kErfRecord);
  write_field(bytes, at_byte(12, 32), kErfRecord);

  const auto erf = std::span(bytes).subspan(kPcapRecordHeader);
  const std::uint64_t fixed_point = htole64(seconds << 32 | (nanos << 32) / kNanosPerSecond);
  std::memcpy(erf.data(), &fixed_point, sizeof fixed_point);
  erf[8] = 21;                         // InfiniBand.
  erf[9] = is_outgoing ? 0x04 : 0x05;  // Of varying length; interface 0 sends and 1 receives.
  write_field(erf, at_byte(10, 16), kErfRecord);
  write_field(erf, at_byte(14, 16), kWirePacket);
  write_packet(erf.subspan(kErfHeader), mad, remote, is_outgoing);
  if (const std::optional<std::string> problem = append(bytes)) {
    ended_ = true;
    on_end_(*problem);
  }
}

std::optional<std::string> CapturingTransport::append(std::span<const std::uint8_t> bytes) {
  if (size_ + bytes.size() > limit_bytes_) {
    return fmt::format("it has reached its limit of {} bytes", limit_bytes_);
  }
  const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
  if (std::cmp_equal(written, bytes.size())) {
    size_ += bytes.size();
    return std::nullopt;
  }
  std::string problem = std::generic_category().message(written < 0 ? errno : ENOSPC);
  if (written > 0 && ::ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) {
    problem += "; its last packet is cut short";
  }
  return problem;
}

}  // namespace ibfabric
