#pragma once

#include <optional>

#include "collectors/counting/port_ledger.h"

namespace ibfabric {

// What is known of a performance agent: one serves a whole switch, or one port of another node.
struct Agent {
  // Takes an answer to ClassPortInfo, or 0 for a refusal. A booting device refuses what it has, so
  // a feature is given up only when it has been missing for minutes.
  void learn_features(Features offered, Instant now);
  // It is asked again after a boot's time, and then more and more rarely.
  void note_unsupported(BankSet banks, Instant now);
  // Whatever answers next may be other firmware, or another device.
  void forget_answers();

  bool is_unreachable() const { return silent && !answers_smps; }
  // Its counters cannot be read, or cannot be shown to be its own.
  bool is_failing() const { return silent || failed_visits >= 2; }

  std::optional<Features> features;
  Features features_seen = 0;
  Instant features_due{};
  std::optional<Instant> fewer_features_since;
  std::optional<Instant> wide_refused_since;
  bool has_dead_twin = false;

  BankSet unsupported = 0;
  Instant unsupported_until{};
  Duration unsupported_for{};
  // Some agents drop a request for an attribute that they lack, instead of refusing it.
  BankSet answered = 0;
  BankSet ignored_once = 0;
  std::uint8_t tick_requests = 0;
  std::optional<std::uint8_t> tick;

  bool silent = false;       // To performance MADs.
  bool answers_smps = true;  // Of a silent agent, false until that is shown.
  bool reported_unreachable = false;
  Instant silent_since{};
  Instant last_lost_smp = Instant::min();
  UnixMillis last_silence = 0;

  // Replies name no GUID, so a LID is only as good as its last check.
  Lid verified_lid = 0;
  Instant verified_at{};
  Lid former_lid = 0;  // The last one verified, even if that no longer holds.
  bool has_unserved_readings = false;

  // A visit reads each of its ports once.
  bool visit_pending = false;
  bool visited_since_publication = false;
  bool was_slow = false;
  int port_timeouts = 0;
  int failed_visits = 0;  // In a row.
  int ports_read = 0;     // In the last visit, like the next.
  int ports_failed = 0;
};

}  // namespace ibfabric
