#pragma once

#include <memory>
#include <span>
#include <vector>

#include "collectors/fabric_snapshot.h"
#include "collectors/sl2vl/sl2vl_store.h"

namespace ibfabric {

// A subnet manager programs a port's tables before it makes the port Active. Earlier, they would
// show a change at every reboot.
inline bool has_settled_tables(const Port& port) {
  return port.link.active() && port.capabilities.maps_service_levels();
}

class Sl2vlReport final : public Report {
 public:
  Sl2vlReport(std::shared_ptr<const FabricSnapshot> snapshot,
              std::shared_ptr<const std::vector<OutputMaps>> outputs)
      : snapshot_(std::move(snapshot)), outputs_(std::move(outputs)) {}

  void write(MetricSink& sink) const override;

 private:
  template <class Visit>
  void visit_mapped_ports(Visit visit) const;
  void write_coverage(MetricSink& sink) const;

  std::shared_ptr<const FabricSnapshot> snapshot_;
  std::shared_ptr<const std::vector<OutputMaps>> outputs_;
};

std::span<const MetricSpec> sl2vl_metrics();

}  // namespace ibfabric
