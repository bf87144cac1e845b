#pragma once

#include <cstdint>

#include "fabric/clock.h"

namespace ibfabric {

// Every threshold of the verdicts. A count is a fault once it is reached.
struct HealthOptions {
  // How long a link must be down, slow or silent. At 0 nothing waits, as for a single look.
  Duration hold = std::chrono::seconds(30);

  Duration error_window = std::chrono::hours(2);
  int symbol_errors = 240;
  int fast_symbol_errors = 30;  // Above 100 Gb/s, where each one has got past FEC.
  int receive_errors = 10;
  int link_recoveries = 6;
  int integrity_errors = 1;  // And buffer overruns. The port has applied a threshold of its own.
  int old_errors = 1000;

  int raw_ber_exponent = 5;  // A rate of 1e-5.
  int symbol_ber_exponent = 14;
  int light_margin_percent = 25;  // Above the module's own low limit. About 1 dB.

  Duration flap_window = std::chrono::hours(24);
  int flaps = 3;
  Duration boot_time = std::chrono::minutes(10);

  int discard_minutes = 3;  // Of the last 15.
  int congestion_percent = 25;
};

}  // namespace ibfabric
