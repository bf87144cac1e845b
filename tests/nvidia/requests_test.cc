#include "fabric/nvidia/requests.h"

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <set>
#include <vector>

#include "simulation/nvidia/device.h"

namespace ibfabric::nvidia {
namespace {

using nvidia_device::Datagram;

std::vector<Mad> requests_with(const std::vector<unsigned>& indexes) {
  std::vector<Mad> all;
  for (int query = 0; query < 256; ++query) {
    for (const unsigned index : indexes) {
      if (const auto mad = request(static_cast<Query>(query), index)) all.push_back(*mad);
    }
  }
  return all;
}

std::vector<Mad> all_requests() {
  std::vector<unsigned> indexes(1100);
  for (unsigned i = 0; unsigned& index : indexes) index = i++;
  return requests_with(indexes);
}

// The allowed requests, written out a second time as the bytes that travel.
const std::set<Datagram>& safe_requests() {
  static const std::set<Datagram> all = [] {
    std::set<Datagram> safe = {{1, 0x0A, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x17}};
    const auto add = [&](int id, std::uint32_t first_word, std::uint32_t second_word = 0) {
      Datagram bytes = {1, 0x0A, 1, 1};
      bytes[17] = 0x51;
      write_field(bytes, at_byte(22, 16), id);
      write_field(bytes, at_byte(36, 32), first_word);
      write_field(bytes, at_byte(40, 32), second_word);
      safe.insert(bytes);
    };
    for (const int id : {0x507F, 0x9021, 0x9009, 0x9001, 0x9007, 0x900D}) add(id, 0);
    for (std::uint32_t sensor = 0; sensor < 64; ++sensor) add(0x900A, sensor);
    for (std::uint32_t fan = 0; fan < 16; ++fan) add(0x9003, fan << 24);
    for (std::uint32_t port = 1; port < 256; ++port) {
      for (const int id : {0x500A, 0x5002}) add(id, port << 16);
      for (const int page : {0, 3, 0x20000003, 6}) add(0x5031, port << 16, page);
      for (const int group : {0x16, 0x22}) add(0x5008, port << 16 | group);
    }
    return safe;
  }();
  return all;
}

bool guard_is_right_about(Mad mad) {
  const bool allowed = is_allowed_vendor_request(mad);
  mad.set_transaction(0);
  return allowed == safe_requests().contains(mad.bytes);
}

TEST(NvidiaRequests, AreExactlyTheSafeOnesAndAllPassTheGuard) {
  std::set<Datagram> made;
  for (Mad mad : all_requests()) {
    made.insert(mad.bytes);
    mad.set_transaction(0xFEDCBA98);
    ASSERT_TRUE(is_allowed_vendor_request(mad));
  }
  EXPECT_TRUE(made == safe_requests());
}

TEST(NvidiaRequests, HarmNoDeviceWhileAGetWithClrDoes) {
  nvidia_device::Device device = nvidia_device::quantum2(1, 65);
  for (const Mad& mad : all_requests()) answer(device, mad.bytes, 0);
  EXPECT_EQ(device.harmful_requests, 0);

  Mad clearing = *request(Query::kBitCounters, device.local_port(1));
  clearing.bytes[40] = 0x80;
  answer(device, clearing.bytes, 0);
  EXPECT_EQ(device.harmful_requests, 1);
  EXPECT_EQ(device.ports[1].received_bits.count(0), 0U);
  EXPECT_FALSE(is_allowed_vendor_request(clearing));
}

TEST(NvidiaGuard, RefusesEveryStrayBitAndEveryOtherValueOfAByteInUse) {
  for (const Mad& good : requests_with({0, 1})) {
    for (std::size_t at = 0; at < Mad::kSize; ++at) {
      for (int change = 1; change < 256; change = at < 44 ? change + 1 : change * 2) {
        Mad mad = good;
        mad.bytes[at] ^= change;
        ASSERT_TRUE(guard_is_right_about(mad)) << "byte " << at << " xor " << change;
      }
    }
  }
}

TEST(NvidiaGuard, RefusesEveryOtherRegisterAndAttribute) {
  for (const BitField field : {at_byte(16, 16), at_byte(22, 16)}) {
    for (Mad mad : {*request(Query::kSensors), *request(Query::kIbPort, 1)}) {
      for (int value = 0; value <= 0xFFFF; ++value) {
        write_field(mad.bytes, field, value);
        ASSERT_TRUE(guard_is_right_about(mad)) << value;
      }
    }
  }
}

TEST(NvidiaGuard, RefusesMixturesOfAllowedRequests) {
  const std::vector<Mad> good = requests_with({0, 1, 15, 63, 255});
  std::mt19937 random(14);
  for (int round = 0; round < 50'000; ++round) {
    Mad mad = good[random() % good.size()];
    const Mad& other = good[random() % good.size()];
    for (std::size_t at = 16; at < 44; ++at) {
      if (random() % 2 == 0) mad.bytes[at] = other.bytes[at];
    }
    ASSERT_TRUE(guard_is_right_about(mad)) << "round " << round;
  }
}

TEST(NvidiaGuard, RefusesAKeyAndAReplySentBack) {
  nvidia_device::Device device = nvidia_device::quantum2(1, 65);
  Mad mad = *request(Query::kTemperature, 0);
  Mad echoed{.bytes = *answer(device, mad.bytes, 0)};
  echoed.bytes[3] = 0x01;
  mad.set_m_key(1);

  EXPECT_FALSE(is_allowed_vendor_request(echoed));
  EXPECT_FALSE(is_allowed_vendor_request(mad));
}

}  // namespace
}  // namespace ibfabric::nvidia
