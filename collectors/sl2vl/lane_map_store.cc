#include "collectors/sl2vl/lane_map_store.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace ibfabric {

std::size_t OutputMaps::tables() const {
  std::size_t count = 0;
  for (const auto& [map, inputs] : *maps) count += inputs.size();
  return count;
}

const OutputMaps* LaneMapStore::find(PortKey port) const {
  const auto found = ports_.find(port);
  return found == ports_.end() ? nullptr : &found->second;
}

bool LaneMapStore::contradicts(PortKey port, const MapsByInput& read) const {
  const OutputMaps* known = find(port);
  if (known == nullptr) return false;
  for (const auto& [map, inputs] : *known->maps) {
    for (const PortNumber input : inputs) {
      const auto table = read.find(input);
      if (table != read.end() && table->second != map) return true;
    }
  }
  return false;
}

void LaneMapStore::record(PortKey port, MapsByInput read) {
  if (read.empty()) return;
  const bool changed = contradicts(port, read);
  OutputMaps& entry = ports_[port];
  if (entry.maps && !changed) {
    for (const auto& [map, inputs] : *entry.maps) {
      for (const PortNumber input : inputs) read.emplace(input, map);
    }
  }
  std::shared_ptr<const InputsByMap> maps = intern(read);
  if (maps == entry.maps) return;
  entry = {port, std::move(maps), entry.changes + (changed ? 1 : 0)};
  published_.reset();
}

std::shared_ptr<const InputsByMap> LaneMapStore::intern(const MapsByInput& tables) {
  InputsByMap grouped;
  for (const auto& [input, map] : tables) grouped[map].push_back(input);
  std::weak_ptr<const InputsByMap>& slot = interned_[grouped];
  std::shared_ptr<const InputsByMap> shared = slot.lock();
  if (!shared) slot = shared = std::make_shared<const InputsByMap>(std::move(grouped));
  return shared;
}

void LaneMapStore::keep_only(const Topology& topology) {
  const auto is_gone = [&](const auto& entry) { return topology.find(entry.first) == nullptr; };
  if (std::erase_if(ports_, is_gone) > 0) published_.reset();
}

std::shared_ptr<const std::vector<OutputMaps>> LaneMapStore::publish() {
  if (!published_) {
    std::erase_if(interned_, [](const auto& entry) { return entry.second.expired(); });
    auto list = std::make_shared<std::vector<OutputMaps>>();
    list->reserve(ports_.size());
    for (const auto& [port, entry] : ports_) list->push_back(entry);
    published_ = std::move(list);
  }
  return published_;
}

// Each distinct set of maps is written once, and ports refer to it by position.
void LaneMapStore::save(MessageWriter& out) const {
  std::unordered_map<const InputsByMap*, std::size_t> positions;
  for (const auto& [port, entry] : ports_) {
    const auto [position, is_new] = positions.try_emplace(entry.maps.get(), positions.size());
    if (is_new) {
      MessageWriter set(out, 3);
      for (const auto& [map, inputs] : *entry.maps) {
        MessageWriter fields(set, 1);
        fields.required_number(1, map);
        fields.text(2, std::string(inputs.begin(), inputs.end()));
      }
    }
    MessageWriter(out, 4).numbers(port.guid, port.port, entry.changes, position->second);
  }
}

void LaneMapStore::restore(const Message& in) {
  std::vector<std::shared_ptr<const InputsByMap>> sets;
  in.for_each(3, [&](const Message& set) {
    MapsByInput tables;
    set.for_each(1, [&](const Message& map) {
      for (const char input : map.text(2)) tables[static_cast<PortNumber>(input)] = map.number(1);
    });
    sets.push_back(intern(tables));
  });
  in.for_each(4, [&](const Message& entry) {
    if (entry.number(4) >= sets.size())
      throw InputError("a port refers to maps that are not listed");
    const PortKey port{entry.number(1), entry.number<PortNumber>(2)};
    ports_[port] = {port, sets[entry.number(4)], entry.number(3)};
  });
  published_.reset();
}

}  // namespace ibfabric
