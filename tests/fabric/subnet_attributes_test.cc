#include "fabric/topology/subnet_attributes.h"

#include <gtest/gtest.h>
#include <infiniband/mad.h>

#include "tests/model/agents.h"
#include "tests/model/fabric_model.h"

namespace ibfabric {
namespace {

using enum SubnetAttribute;

class SubnetAttributes : public testing::Test {
 protected:
  Mad ask(PortKey at, SubnetAttribute attribute) {
    return model::answer_subnet(fabric.node(at.guid), at.port,
                                Mad::subnet_get(attribute, at.port, {}), 0x1234, fabric.now())
        .value();
  }

  // The link as PortInfo shows it, after `field` was set to `value`.
  LinkStatus link_with(MAD_FIELDS field, std::uint32_t value) {
    Mad info = ask(host, kPortInfo);
    mad_set_field(info.bytes.data(), IB_SMP_DATA_OFFS, field, value);
    return decode_link_status(info.payload(), decode_end_port_info(info.payload()).capabilities);
  }

  model::FabricModel fabric;
  PortKey uplink{fabric.add_switch("switch", 81), 81};
  PortKey host = fabric.add_host("host", uplink);
};

TEST_F(SubnetAttributes, EveryWidthAndSpeedGivesItsDataRate) {
  const std::vector<std::tuple<Speed, std::string_view, double>> gigabits_per_lane = {
      {Speed::kSdr, "SDR", 2},      {Speed::kDdr, "DDR", 4},       {Speed::kQdr, "QDR", 8},
      {Speed::kFdr10, "FDR10", 10}, {Speed::kFdr, "FDR", 13.6364}, {Speed::kEdr, "EDR", 25},
      {Speed::kHdr, "HDR", 50},     {Speed::kNdr, "NDR", 100},     {Speed::kXdr, "XDR", 200}};
  const std::vector<std::pair<Width, int>> widths = {
      {Width::k1x, 1}, {Width::k2x, 2}, {Width::k4x, 4}, {Width::k8x, 8}, {Width::k12x, 12}};
  for (const auto& [speed, name, gigabits] : gigabits_per_lane) {
    for (const auto& [width, lanes] : widths) {
      fabric.connect(host, uplink, {width, speed});
      const EndPortInfo port0 = decode_end_port_info(ask({uplink.guid, 0}, kPortInfo).payload());

      LinkStatus link = decode_link_status(ask(uplink, kPortInfo).payload(), port0.capabilities);
      apply_mellanox_port_info(ask(uplink, kMellanoxPortInfo).payload(), link);

      EXPECT_EQ(name_of(link.speed), name);
      EXPECT_EQ(name_of(link.width), std::to_string(lanes) + "x");
      EXPECT_NEAR(static_cast<double>(link.rate().value()) * 8e-9 / lanes, gigabits, 1e-4);
      EXPECT_EQ(fastest(link.enabled_speeds), speed);
      EXPECT_EQ(widest(link.enabled_widths), width);
    }
  }
}

TEST_F(SubnetAttributes, SpeedFieldsCountOnlyWithTheirCapabilityBits) {
  fabric.connect(host, uplink, {Width::k4x, Speed::kXdr});

  EXPECT_EQ(link_with(IB_PORT_CAPMASK2_F, 0).speed, Speed::kNdr);
  EXPECT_EQ(link_with(IB_PORT_CAPMASK_F, 0x4000).speed, Speed::kNdr);
  EXPECT_EQ(link_with(IB_PORT_CAPMASK_F, 0).speed, Speed::kQdr);
}

TEST_F(SubnetAttributes, AnUnknownCodeGivesNoRateRatherThanAWrongOne) {
  EXPECT_EQ(link_with(IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 3).rate(), std::nullopt);
  EXPECT_EQ(link_with(IB_PORT_LINK_WIDTH_ACTIVE_F, 32).rate(), std::nullopt);
  EXPECT_TRUE(link_with(IB_PORT_LINK_WIDTH_ACTIVE_F, 32).active());
}

TEST_F(SubnetAttributes, DisabledExtendedSpeedsEnableNone) {
  EXPECT_EQ(fastest(link_with(IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30).enabled_speeds), Speed::kQdr);
}

TEST_F(SubnetAttributes, APortThatIsNotPhysicallyUpHasNoWidthOrSpeed) {
  EXPECT_EQ(link_with(IB_PORT_PHYS_STATE_F, 2), LinkStatus{.state = PortState::kDown});
  EXPECT_EQ(link_with(IB_PORT_STATE_F, 1), LinkStatus{.state = PortState::kDown});
  EXPECT_EQ(link_with(IB_PORT_STATE_F, 2).state, PortState::kInit);
  EXPECT_EQ(decode_link_status(Mad{}.payload(), {}).state, PortState::kUnknown);
}

TEST_F(SubnetAttributes, OperationalLanesAreACount) {
  const std::array<int, 7> lanes = {0, 1, 2, 4, 8, 15, 0};
  for (std::uint32_t code = 0; code < lanes.size(); ++code) {
    EXPECT_EQ(link_with(IB_PORT_OPER_VLS_F, code).operational_vls, lanes[code]);
  }
}

TEST_F(SubnetAttributes, PortInfoGivesBothLidsAndTheCapabilities) {
  fabric.set_lid(host, 0xBFFF);
  fabric.start_subnet_manager(host);

  const EndPortInfo end = decode_end_port_info(ask(host, kPortInfo).payload());

  EXPECT_EQ(end.lid, 0xBFFF);
  EXPECT_EQ(end.subnet_manager_lid, 0x1234);
  EXPECT_TRUE(end.capabilities.is_subnet_manager());
  EXPECT_TRUE(end.capabilities.has_port_info_extended());
}

TEST_F(SubnetAttributes, NodeInfoServesEveryPortOfASwitchButOneOfAnAdapter) {
  const NodeInfo of_switch = decode_node_info(ask(uplink, kNodeInfo).payload());
  const NodeInfo of_host = decode_node_info(ask(host, kNodeInfo).payload());

  EXPECT_EQ(std::tuple(of_switch.port_count, of_switch.vendor_id, of_switch.device_id),
            std::tuple(81, 0x02C9, 0xC738));
  EXPECT_EQ(of_host.port_guid, host.guid + 1);
  EXPECT_TRUE(of_switch.serves({uplink.guid, 3}));
  EXPECT_TRUE(of_host.serves(host));
  EXPECT_FALSE(of_host.serves({host.guid, 2}));
  EXPECT_FALSE(of_switch.serves(host));
}

TEST_F(SubnetAttributes, ADescriptionEndsAtItsNulOrAfter64Bytes) {
  EXPECT_EQ(decode_node_description(ask(host, kNodeDescription).payload()), "host");

  Mad full;
  full.bytes.fill('x');
  EXPECT_EQ(decode_node_description(full.payload()), std::string(64, 'x'));
}

TEST_F(SubnetAttributes, OnlyTwoFecModesHaveTheReedSolomonLayout) {
  using enum FecLayout;
  const std::array layouts = {kPlain, kPlain, kReedSolomon, kUnknown, kReedSolomon, kUnknown};
  for (std::size_t mode = 0; mode < layouts.size(); ++mode) {
    fabric.port(host).fec_mode = static_cast<std::uint16_t>(mode);
    EXPECT_EQ(decode_fec_layout(ask(host, kPortInfoExtended).payload()), layouts[mode]);
  }
}

}  // namespace
}  // namespace ibfabric
