#pragma once

#include <map>
#include <string>
#include <vector>

#include "exporter/exposition/publication_slot.h"

namespace ibfabric {

using LabelMap = std::map<std::string, std::string>;

struct FoundSample {
  Guid node = 0;  // Only for a sample about a node.
  LabelMap labels;
  double value = 0;
};

// The samples of one family. If they are about ports, only those of `port`.
std::vector<FoundSample> find_samples(std::span<const std::shared_ptr<const Report>> reports,
                                      std::string_view family, PortKey port = {});

// The labels of each sample of an info family that is not about the fabric's ports.
std::vector<LabelMap> labels_in(const Publication& publication, std::string_view family);

}  // namespace ibfabric
