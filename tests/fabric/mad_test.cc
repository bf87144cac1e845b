#include "fabric/mad/mad.h"

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "tests/model/agents.h"
#include "tests/model/dice.h"

namespace ibfabric {
namespace {

std::uint32_t header_field(Mad mad, MAD_FIELDS field) {
  return mad_get_field(mad.bytes.data(), 0, field);
}

bool bit_at(Payload bytes, unsigned offset) {
  return (bytes[offset / 8] >> (7 - offset % 8) & 1U) != 0;
}

TEST(MadField, IsBigEndianAndLeavesItsNeighboursAlone) {
  model::Dice dice(1);
  const std::vector<BitField> fields = {at_byte(3, 4),  at_byte(3, 4, 4), at_byte(5, 8),
                                        at_byte(2, 16), at_byte(4, 27),   at_byte(7, 2, 1),
                                        at_byte(4, 32), at_byte(8, 64),   at_byte(13, 24)};
  for (int round = 0; round < 500; ++round) {
    const BitField field = dice.pick(fields);
    std::array<std::uint8_t, 16> before{};
    for (std::uint8_t& byte : before) byte = static_cast<std::uint8_t>(dice.below(256));
    const std::uint64_t value = dice.below(~std::uint64_t{0}) & field.highest();

    auto after = before;
    write_field(after, field, value);

    ASSERT_EQ(read_field(after, field), value);
    for (unsigned bit = 0; bit < 128; ++bit) {
      const unsigned end = field.offset + field.width;
      const bool inside = bit >= field.offset && bit < end;
      ASSERT_EQ(bit_at(after, bit),
                inside ? (value >> (end - 1 - bit) & 1U) != 0 : bit_at(before, bit));
    }
  }
}

TEST(Mad, PerformanceRequestIsWhatLibibmadReads) {
  Mad mad = Mad::performance(Method::kSet, PerformanceAttribute::kPortCountersExtended, 81);
  mad.set_transaction(0xDEADBEEF);

  EXPECT_EQ(header_field(mad, IB_MAD_BASEVER_F), 1);
  EXPECT_EQ(header_field(mad, IB_MAD_MGMTCLASS_F), IB_PERFORMANCE_CLASS);
  EXPECT_EQ(header_field(mad, IB_MAD_CLASSVER_F), 1);
  EXPECT_EQ(header_field(mad, IB_MAD_METHOD_F), IB_MAD_METHOD_SET);
  EXPECT_EQ(header_field(mad, IB_MAD_ATTRID_F), IB_GSI_PORT_COUNTERS_EXT);
  EXPECT_EQ(header_field(mad, IB_MAD_ATTRMOD_F), 0);
  EXPECT_EQ(mad_get_field64(mad.bytes.data(), 0, IB_MAD_TRID_F), 0xDEADBEEF);
  EXPECT_EQ(model::selected_port(mad), 81);
  EXPECT_EQ(model::selected_bits(mad), 0);
}

TEST(Mad, SubnetRequestCarriesModifierAndKey) {
  Mad mad = Mad::subnet_get(SubnetAttribute::kSlToVlTable, 0x0305, {});
  mad.set_m_key(0x0123456789ABCDEF);

  EXPECT_EQ(header_field(mad, IB_MAD_MGMTCLASS_F), IB_SMI_DIRECT_CLASS);
  EXPECT_EQ(header_field(mad, IB_MAD_METHOD_F), IB_MAD_METHOD_GET);
  EXPECT_EQ(header_field(mad, IB_MAD_ATTRID_F), IB_ATTR_SLVL_TABLE);
  EXPECT_EQ(header_field(mad, IB_MAD_ATTRMOD_F), 0x0305);
  EXPECT_EQ(mad_get_field64(mad.bytes.data(), 0, IB_MAD_MKEY_F), 0x0123456789ABCDEF);
}

TEST(Mad, DirectedRouteIsPermissiveAtBothEnds) {
  for (const Route& route : {Route{}, Route{1, 81, 3}, Route(kMaxHops, 9)}) {
    const Mad mad = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, route);

    EXPECT_EQ(header_field(mad, IB_MAD_MGMTCLASS_F), IB_SMI_DIRECT_CLASS);
    EXPECT_EQ(header_field(mad, IB_DRSMP_HOPPTR_F), 0);
    EXPECT_EQ(header_field(mad, IB_DRSMP_DRSLID_F), 0xFFFF);
    EXPECT_EQ(header_field(mad, IB_DRSMP_DRDLID_F), 0xFFFF);
    EXPECT_EQ(model::directed_route(mad), route);
  }
}

TEST(Mad, StatusLeavesOutTheDirectionBit) {
  const Mad request = Mad::subnet_get(SubnetAttribute::kNodeInfo, 0, {1});

  EXPECT_EQ(model::reply_to(request).status(), 0);
  EXPECT_EQ(model::reply_to(request, 0x1C).status(), 0x1C);
}

TEST(Mad, TransactionIgnoresTheKernelsHalf) {
  Mad mad;
  mad_set_field64(mad.bytes.data(), 0, IB_MAD_TRID_F, 0xAAAABBBB00000007);

  EXPECT_EQ(mad.transaction(), 7);
}

}  // namespace
}  // namespace ibfabric
