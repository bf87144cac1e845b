// What the vendor class puts on a fabric.

#include "fabric/mad/umad_transport.h"
#include "fabric/nvidia/requests.h"
#include "tests/nvidia/nvidia_tree.h"

namespace ibfabric::model {
namespace {

using NvidiaLoad = NvidiaTree;

// The port is never opened, so a request that passes the guard finds no device.
TEST(NvidiaGuard, TheTransportRefusesARequestThatWouldClearCounters) {
  UmadTransport transport({});
  Mad mad = *nvidia::request(nvidia::Query::kBitCounters, 1);
  EXPECT_EQ(transport.send({1, 1}, mad, 1s), Sent::kDeviceLost);
  mad.bytes[40] |= 0x80;
  EXPECT_EQ(transport.send({1, 1}, mad, 1s), Sent::kFailed);
}

TEST_F(NvidiaLoad, EveryRequestPassesTheGuardAndANodeGetsOneAtATime) {
  exporter.options.pipeline.m_key = 0x1234;
  exporter.wire.keeps_requests = true;
  exporter.wire.faults.loss = 0.01;
  exporter.run_for(20min);
  const Load& load = exporter.wire.load;
  EXPECT_GT(load.vendor.sent, 1000U);
  EXPECT_EQ(load.vendor.peak_per_destination, 1);
  EXPECT_EQ(load.count([](const Request& request) {
    return request.is_vendor() && !nvidia::is_allowed_vendor_request(request.mad);
  }),
            0U);
}

TEST_F(NvidiaLoad, NodesThatRefuseOrIgnoreAreLeftAloneAndOthersAreNeverAsked) {
  fabric.device(tree.hosts[1].guid).manner = nvidia_device::Manner::kRefuses;
  fabric.device(tree.hosts[2].guid).manner = nvidia_device::Manner::kIgnores;
  fabric.node(tree.hosts[3].guid).nvidia.reset();
  exporter.run_for(3h);
  exporter.wire.keeps_requests = true;
  exporter.run_for(1h);
  for (const int index : {1, 2, 3}) {
    const Guid guid = tree.hosts[index].guid;
    EXPECT_LE(exporter.wire.load.count([&](const Request& request) {
      return request.is_vendor() && request.target.guid == guid;
    }),
              3U)
        << index;
    EXPECT_EQ(node_is_up(guid), 1);
  }
  EXPECT_EQ(faults(), Faults{});
}

TEST_F(NvidiaLoad, CablesAndPhyEachLearnASwitchsPortNumbersOnlyOnce) {
  exporter.wire.keeps_requests = true;
  exporter.run_for(1h);
  EXPECT_EQ(exporter.wire.load.count([&](const Request& request) {
    Mad port_query = *nvidia::request(nvidia::Query::kIbPort, 1);
    port_query.set_transaction(request.mad.transaction());
    return request.target.guid == tree.leaves[0] && request.mad.bytes == port_query.bytes;
  }),
            2U);
}

TEST_F(NvidiaLoad, SweepsTakeNoLongerEvenUnderACapOnAllMads) {
  const auto slowest_sweep = [&](bool with_vendor_mads) {
    ModelExporter capped(fabric, tree.hosts[0]);
    capped.options.pipeline.max_per_second = 100;
    for (const CollectorId id : kNvidiaCollectors) {
      capped.options.collectors.set(id, with_vendor_mads);
      capped.options.intervals[id] = 1s;
    }
    capped.sweep(3);
    Duration slowest{};
    for (int i = 0; i < 5; ++i)
      slowest = std::max(slowest, capped.sweep().stats.last_sweep_duration);
    EXPECT_EQ(capped.wire.load.vendor.sent > 1000, with_vendor_mads);
    return slowest;
  };
  EXPECT_LE(slowest_sweep(true), slowest_sweep(false) + 20ms);
}

// 256 leaves of 32 hosts and 32 uplinks, under 256 and then 128 switches of 64 ports.
PortKey build_49152_ports(FabricModel& fabric) {
  const auto switches = [&](int count) {
    std::vector<Guid> guids(static_cast<std::size_t>(count));
    for (Guid& guid : guids) guid = fabric.add_switch("switch", 64);
    return guids;
  };
  const auto at = [](Guid guid, int index) {
    return PortKey{guid, static_cast<PortNumber>(index + 1)};
  };
  const std::vector<Guid> leaves = switches(256);
  const std::vector<Guid> spines = switches(256);
  const std::vector<Guid> cores = switches(128);
  PortKey host;
  for (int i = 0; i < 256; ++i) {
    for (int k = 0; k < 32; ++k) {
      host = fabric.add_host("host", at(leaves[i], k));
      fabric.connect(at(leaves[i], 32 + k), at(spines[i / 32 * 32 + k], i % 32));
      fabric.connect(at(spines[i], 32 + k), at(cores[i % 32 * 4 + k / 8], i / 32 * 8 + k % 8));
    }
  }
  fabric.start_subnet_manager(host);
  fabric.make_nvidia();
  return host;
}

TEST(NvidiaScale, AFabricOf49152PortsGetsItsFirstRoundInFiveMinutes) {
  FabricModel fabric;
  ModelExporter exporter(fabric, build_49152_ports(fabric));
  exporter.options.sweep_interval = 5min;
  for (const CollectorId id : kNvidiaCollectors) exporter.options.collectors.set(id);
  ASSERT_EQ(exporter.sweep(2).ports.size(), 49'152U);

  const ClassLoad& load = exporter.wire.load.vendor;
  RecordProperty("vendor_mads", std::to_string(load.sent));
  RecordProperty("peak_per_second", std::to_string(load.peak_per_second));
  EXPECT_LE(load.peak_per_second, 3000U);
  for (const CollectorId id : kNvidiaCollectors) {
    const auto status = std::ranges::find(exporter.stats().collectors, id, &CollectorStatus::id);
    ASSERT_NE(status, exporter.stats().collectors.end()) << id->name;
    RecordProperty(std::string(id->name), std::to_string(to_seconds(status->duration)));
    EXPECT_TRUE(status->success);
    EXPECT_GT(status->duration, id->interval / 2) << id->name << " is not spread out";
    EXPECT_LE(status->duration, 5min);
  }
  RecordProperty("state_bytes", std::to_string(exporter.state.size()));
}

}  // namespace
}  // namespace ibfabric::model
