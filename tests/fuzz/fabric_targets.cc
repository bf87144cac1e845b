// What reaches the monitor: replies, its own saved state, and another poller's totals.

#include <algorithm>

#include "collectors/opensm/sources.h"
#include "exporter/state/version_1.h"
#include "fabric/topology/subnet_attributes.h"
#include "opensm-plugin/table_layout.h"
#include "tests/fuzz/rig.h"
#include "tests/fuzz/targets.h"

namespace ibfabric::fuzz {
namespace {

// The input is two versions of the file, one for each sweep, parted by two form feeds.
bool read_through_source(std::string_view input, const std::filesystem::path& name,
                         const std::function<std::unique_ptr<CounterSource>()>& make_source) {
  const std::size_t split = input.find("\f\f");
  Rig rig;
  rig.exporter.make_source = make_source;
  write_scratch_file(name, input.substr(0, split));
  rig.exporter.sweep();
  if (split != std::string_view::npos) write_scratch_file(name, input.substr(split + 2));
  rig.sweep_soundly(1);
  return rig.exporter.stats().fabric_up;
}

}  // namespace

bool mad_decoders(std::string_view input) {
  const Payload payload(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  LinkStatus link = decode_link_status(payload, decode_end_port_info(payload).capabilities);
  apply_mellanox_port_info(payload, link);
  require(link.physically_up() || !link.rate(), "a link that is down has no rate");
  require(decode_node_description(payload).size() <= 64, "a description has 64 bytes at most");
  decode_class_port_info(payload);
  decode_fec_layout(payload);

  Topology topology;
  Node& node = topology.nodes[1];
  decode_node_info(payload).copy_to(node);
  node.find_or_add(1).link = link;
  std::string saved;
  MessageWriter out(saved);
  topology.encode(out);
  require(Topology::decode(Message(saved)).find(PortKey{1, 1})->link == link,
          "what is decoded can be saved");
  return link.rate().has_value();
}

// Each four bytes change one byte of some replies: those whose attribute ends in the first byte,
// and whose ordinal modulo 8 is a bit of the second. The others are the offset and the value.
bool replies(std::string_view input) {
  Rig rig;
  std::array<unsigned, 256> seen{};
  rig.exporter.wire.tamper = [&](const model::Request& request, Mad& reply) {
    const auto attribute = static_cast<std::uint8_t>(request.mad.attribute());
    const unsigned turn = 1U << (seen[attribute]++ % 8);
    for (std::string_view rest = input; rest.size() >= 4; rest.remove_prefix(4)) {
      std::array<std::uint8_t, 4> edit{};
      std::copy_n(rest.begin(), edit.size(), edit.begin());
      if (edit[0] == attribute && (edit[1] & turn) != 0) reply.bytes[edit[2]] = edit[3];
    }
    return true;
  };
  // Links are only asked about once they have been down.
  rig.fabric.after(std::chrono::seconds(1), [&rig] {
    for (const PortKey port : rig.fabric.cabled_ports()) rig.fabric.flap(port);
  });
  rig.sweep_soundly(4);
  return rig.exporter.stats().fabric_up;
}

bool fabric_state(std::string_view input) {
  Rig rig;
  rig.exporter.state = input;
  // Some inputs make sense only in the old format.
  if (!is_accepted([&] { const Message parsed(input); }) &&
      !is_accepted([&] { rig.exporter.state = migrate_version_1("fabric", input); }))
    return false;
  // The saved topology then has to stand on its own.
  rig.exporter.wire.discovery_time = std::chrono::seconds(1);
  if (!is_accepted([&] { rig.exporter.monitor(); })) return false;
  rig.sweep_soundly(2);
  return true;
}

bool perfmgr_dump(std::string_view input) {
  return read_through_source(input, "dump",
                             [] { return make_dump_source(scratch_folder() / "dump"); });
}

bool plugin_table(std::string_view input) {
  return read_through_source(input, IBFABRIC_TABLE_NAME,
                             [] { return make_plugin_source(scratch_folder()); });
}

}  // namespace ibfabric::fuzz
