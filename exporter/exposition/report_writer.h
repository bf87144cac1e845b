#pragma once

#include <prometheus/metric_family.h>

#include <memory>
#include <span>

#include "collectors/metric.h"
#include "exporter/exposition/output.h"
#include "exporter/exposition/variant.h"

namespace ibfabric {

// The exporter's own health is in every variant, so that each Prometheus server can alert on it.
constexpr bool is_own_metric(const MetricSpec& spec) {
  return spec.name.starts_with("ibfabric_exporter_") || spec.name.starts_with("process_");
}

// Streams the reports' families, without the format's trailer. Chunks are whole lines.
// Stamped samples that are too old at `now` are left out.
void write_reports(std::span<const std::shared_ptr<const Report>> reports, const Variant& variant,
                   const ExpositionOptions& options, const Output& output, UnixMillis now = 0);

// Writes prometheus-cpp's counters and gauges, without the format's trailer. Its own serialiser
// knows no OpenMetrics, drops a digit and passes invalid UTF-8 on.
void write_families(std::span<const prometheus::MetricFamily> families, Format format,
                    const Output& output);

}  // namespace ibfabric
