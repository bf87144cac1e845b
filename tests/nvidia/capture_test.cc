#include "fabric/mad/capture.h"

#include <gmock/gmock.h>

#include <cstdio>
#include <iterator>

#include "fabric/input_error.h"
#include "fabric/nvidia/requests.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

// Answers each request with itself, 250 microseconds later.
struct EchoTransport : Transport {
  std::optional<std::string> open() override { return {}; }
  void close() override {}
  Sent send(const Address& to, const Mad& mad, Duration /*timeout*/) override {
    last = mad;
    is_lost = to.lid == kSilentLid;
    return Sent::kYes;
  }
  Received receive(Mad& mad, Instant /*deadline*/) override {
    time += std::chrono::microseconds(250);
    mad = last;
    mad.bytes[3] = 0x81;
    return is_lost ? Received::kTimeout : Received::kReply;
  }
  Instant now() const override { return time; }
  UnixMillis wall_time() const override { return 1'700'000'000'000; }

  static constexpr Lid kSilentLid = 99;
  Mad last;
  bool is_lost = false;
  Instant time;
};

class Capture : public testing::Test {
 protected:
  static Mad exchange(Transport& transport, const Mad& mad, const Address& to = {}) {
    Mad reply;
    EXPECT_EQ(transport.send(to, mad, {}), Sent::kYes);
    transport.receive(reply, {});
    return reply;
  }

  std::string tshark(std::initializer_list<std::string> fields) const {
    std::string command = "tshark -n -T fields -E separator=, -r '" + file.string() + "'";
    for (const std::string& field : fields) command += " -e " + field;
    FILE* pipe = popen(command.c_str(), "r");
    std::string output(4096, 0);
    output.resize(std::fread(output.data(), 1, output.size(), pipe));
    EXPECT_EQ(pclose(pipe), 0);
    return output;
  }

  ScratchDirectory directory;
  std::filesystem::path file = directory.path() / "mads.pcap";
  EchoTransport echo;
  std::vector<std::string> ends;
  CapturingTransport::OnEnd note_end = [this](const std::string& why) { ends.push_back(why); };
};

TEST_F(Capture, IsDecodedByTsharkWithAddressesAndTimes) {
  CapturingTransport transport(echo, file, note_end);
  Mad port_info = Mad::subnet_get(SubnetAttribute::kPortInfo, 1, {1});
  port_info.set(at_byte(16, 16), 0x1234);
  const Mad vendor = *nvidia::request(nvidia::Query::kSensors);
  exchange(transport, port_info);
  exchange(transport, vendor, {.lid = 7, .queue_pair = 1});
  exchange(transport, vendor, {.lid = EchoTransport::kSilentLid, .queue_pair = 1});

  EXPECT_EQ(tshark({"frame.time_epoch", "infiniband.lrh.slid", "infiniband.lrh.dlid",
                    "infiniband.mad.mgmtclass", "infiniband.mad.method", "infiniband.portinfo.lid",
                    "_ws.malformed"}),
            "1700000000.000000000,65535,65535,0x81,0x01,0x1234,\n"
            "1700000000.000250000,65535,65535,0x81,0x81,0x1234,\n"
            "1700000000.000250000,0,7,0x0a,0x01,,\n"
            "1700000000.000500000,7,0,0x0a,0x81,,\n"
            "1700000000.000500000,0,99,0x0a,0x01,,\n");
}

TEST_F(Capture, HoldsNoKeyButLeavesTheMadsTheirs) {
  struct Place {
    std::uint8_t mad_class;
    std::uint16_t attribute;
    int byte;
  };
  const std::string key = "KeY!kEy?";
  CapturingTransport transport(echo, file, note_end);
  for (const auto& [mad_class, attribute, byte] : std::initializer_list<Place>{{0x81, 0x15, 64},
                                                                               {0x01, 0x15, 64},
                                                                               {0x81, 0x20, 72},
                                                                               {0x81, 0xFF01, 96},
                                                                               {0x04, 0x12, 24},
                                                                               {0x04, 0xFF01, 64},
                                                                               {0x0A, 0x51, 24},
                                                                               {0x0A, 0x0E, 32},
                                                                               {0x03, 0x11, 36}}) {
    Mad mad{.bytes = {1, mad_class, 1, 1}};
    write_field(mad.bytes, at_byte(16, 16), attribute);
    for (const int at : {24, byte}) std::ranges::copy(key, &mad.bytes[at]);
    Mad reply = exchange(transport, mad);
    reply.bytes[3] = 1;
    EXPECT_EQ(reply.bytes, mad.bytes);
  }

  std::ifstream in(file, std::ios::binary);
  const std::string captured(std::istreambuf_iterator<char>(in), {});
  EXPECT_EQ(captured.size(), 24U + 18 * 322);
  EXPECT_EQ(captured.find(key.substr(0, 4)), std::string::npos);
  EXPECT_EQ(captured.find(key.substr(4)), std::string::npos);
}

TEST_F(Capture, EndsAtItsLimitWithAWholePacketWhileMadsFlowOn) {
  CapturingTransport transport(echo, file, note_end, 1000);
  for (int i = 0; i < 5; ++i) {
    const Mad reply = exchange(transport, Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, {}));
    EXPECT_EQ(reply.method(), Method::kResponse);
  }
  EXPECT_EQ(tshark({"frame.number"}), "1\n2\n3\n");
  EXPECT_LE(std::filesystem::file_size(file), 1000U);
  EXPECT_THAT(ends, testing::ElementsAre("it has reached its limit of 1000 bytes"));
}

TEST_F(Capture, NamesTheCauseIfItCannotStart) {
  EXPECT_THAT([&] { CapturingTransport(echo, file / "inside", note_end); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("No such file or directory")));
}

}  // namespace
}  // namespace ibfabric
