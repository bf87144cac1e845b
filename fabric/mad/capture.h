#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "fabric/file_descriptor.h"
#include "fabric/mad/transport.h"

namespace ibfabric {

// Passes everything on, and writes each MAD sent or received to a pcap file for Wireshark.
// Keys are zeroed, and so is the data of an attribute that is not known to be free of them.
// The packet headers around each MAD are made up: only the remote LID, queue pair and SL are real.
class CapturingTransport : public Transport {
 public:
  static constexpr std::uint64_t kDefaultLimit = std::uint64_t{64} << 20;

  using OnEnd = std::function<void(const std::string& why)>;

  // Replaces the file, or throws InputError. The file never grows past `limit_bytes`. When it takes
  // no more, `on_end` is called once, and the MADs keep flowing.
  CapturingTransport(Transport& inner, const std::filesystem::path& file, OnEnd on_end,
                     std::uint64_t limit_bytes = kDefaultLimit);

  std::optional<std::string> open() override { return inner_.open(); }
  void close() override { inner_.close(); }
  Sent send(const Address& to, const Mad& mad, Duration timeout) override;
  Received receive(Mad& mad, Instant deadline) override;
  Instant now() const override { return inner_.now(); }
  UnixMillis wall_time() const override { return inner_.wall_time(); }

 private:
  void record(const Mad& mad, const Address& remote, bool is_outgoing);
  // Returns why it could not, if so.
  std::optional<std::string> append(std::span<const std::uint8_t> bytes);

  Transport& inner_;
  OnEnd on_end_;
  std::uint64_t limit_bytes_;
  // Wall time has only milliseconds, too coarse to show how long a reply took.
  Duration unix_minus_steady_;
  FileDescriptor file_;
  std::uint64_t size_ = 0;
  bool ended_ = false;
  std::map<std::uint32_t, Address> asked_;  // By transaction: a reply does not name its sender.
};

}  // namespace ibfabric
