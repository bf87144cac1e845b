#include "fabric/topology/topology.h"

#include <gtest/gtest.h>

#include <tuple>

#include "tests/model/attachment.h"

namespace ibfabric {
namespace {

Topology varied_topology() {
  model::FabricModel fabric;
  const model::Tree tree(fabric, {});
  fabric.add_host(std::string("a\0\xFF\"\n", 5), {tree.leaves[1], 4}, model::kOldAgent,
                  {Width::k12x, Speed::kXdr});
  Topology topology = model::Attachment(fabric, tree.hosts[0]).walk();
  topology.find(tree.hosts[1])->down_since = 1'800'000'000'123;
  return topology;
}

std::string encoded(const Topology& topology) {
  std::string bytes;
  MessageWriter out(bytes);
  topology.encode(out);
  return bytes;
}

auto fields_of(const Node& node) {
  return std::tuple(node.guid, node.type, node.port_count, node.vendor_id, node.device_id,
                    node.description, node.ports.size());
}

auto fields_of(const Port& port) {
  return std::tuple(port.number, port.link, port.lid, port.port_guid, port.capabilities, port.peer,
                    port.down_since);
}

TEST(TopologyCodec, KeepsEveryField) {
  const Topology original = varied_topology();
  const std::string bytes = encoded(original);
  const Message in(bytes);

  const Topology copy = Topology::decode(in);

  EXPECT_EQ(copy.local, original.local);
  ASSERT_EQ(copy.nodes.size(), original.nodes.size());
  for (const auto& [guid, node] : original.nodes) {
    ASSERT_EQ(fields_of(copy.nodes.at(guid)), fields_of(node));
    for (const Port& port : node.ports) {
      EXPECT_EQ(fields_of(*copy.find(PortKey{guid, port.number})), fields_of(port));
    }
  }
}

TEST(Topology, KeepsPortsInOrderOfNumber) {
  Node node;
  for (const PortNumber number : {7, 254, 1, 7}) node.find_or_add(number);

  ASSERT_EQ(node.ports.size(), 3);
  EXPECT_TRUE(std::ranges::is_sorted(node.ports, {}, &Port::number));
  EXPECT_EQ(node.find(254)->number, 254);
  EXPECT_EQ(node.find(2), nullptr);
}

TEST(Message, SkipsWhatIsNotAskedForAndRefusesWhatDoesNotFit) {
  std::string bytes;
  MessageWriter out(bytes);
  out.numbers(256, 0, ~std::uint64_t{0});
  out.text(4, "text");
  out.signed_number(5, -7);
  out.number(1000, 1);

  const Message in(bytes);
  EXPECT_EQ(in.number(3), ~std::uint64_t{0});
  EXPECT_EQ(in.text(4), "text");
  EXPECT_EQ(in.signed_number(5), -7);
  EXPECT_FALSE(in.has(2));
  EXPECT_EQ(in.enumerator(1, Speed::kXdr), Speed::kUnknown);
  EXPECT_THROW(in.number<std::uint8_t>(1), InputError);
  EXPECT_THROW(Message("\x22\x05xy"), InputError);
}

TEST(Guid, IsWrittenInFullAndReadInAnyStyle) {
  EXPECT_EQ(format_guid(0x2C90300AB), "0x00000002c90300ab");
  for (const char* text : {"0x00000002c90300ab", "0X2C90300AB", "2c90300ab"}) {
    EXPECT_EQ(parse_guid(text), 0x2C90300AB) << text;
  }
  for (const char* text : {"", "0x", "0x1g", "-1", "0x10000000000000000"}) {
    EXPECT_EQ(parse_guid(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace ibfabric
