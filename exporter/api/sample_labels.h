#pragma once

#include <map>
#include <string>
#include <vector>

#include "exporter/exposition/publication_slot.h"

namespace ibfabric {

using LabelMap = std::map<std::string, std::string>;

// The labels of each sample of an info family that is about no port or node of the fabric.
std::vector<LabelMap> labels_in(const Publication& publication, std::string_view family);

struct PortSample {
  LabelMap labels;
  double value = 0;
};

// One port's samples of a family.
std::vector<PortSample> samples_at(const Publication& publication, std::string_view family,
                                   PortKey port);

}  // namespace ibfabric
