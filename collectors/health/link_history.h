#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "collectors/counting/counter_table.h"
#include "collectors/health/evidence.h"
#include "collectors/health/health_options.h"
#include "fabric/message.h"

namespace ibfabric {

// The thresholds, at one moment.
struct Standards {
  Standards(const HealthOptions& health, Duration sweep_interval, UnixMillis time)
      : options(health),
        now(time),
        settle(to_millis(std::max(2 * health.hold, 4 * sweep_interval))) {}

  const HealthOptions& options;
  UnixMillis now;
  UnixMillis
      settle;  // How long after a drop a link is still training, and its drop being reported.
};

// The end that stands for the link, and the other.
enum class End : std::uint8_t { kNear, kFar };

// Why a drop may not be the cable's doing. Each kind is allowed only so many times a day.
enum class Excuse : std::uint8_t {
  kNone,
  kMaybeRestart,  // It is the host's only link, and the adapter did not count the drop.
  kRestart,
};

struct LinkFault {
  Fault fault = Fault::kDown;
  UnixMillis since = 0;
  std::string detail;
};

struct LinkEvent {
  EventKind kind = EventKind::kErrors;
  End end = End::kNear;
  CounterId counter = 0;
  UnixMillis time = 0;  // Of the latest, where a run of errors is one event.
  std::uint64_t increase = 0;
  std::string detail;
};

struct ErrorCount {
  End end = End::kNear;
  CounterId counter = 0;
  std::uint64_t count = 0;
};

// What a link is like now.
struct LinkState {
  bool is_settled = true;  // Active, and both ends answer.
  bool is_fast = false;    // Above 100 Gb/s.
  std::span<const Condition> conditions;
  std::array<std::string_view, 2> names;  // Of its ends.
};

// The recent past of one link, and the only place where that is judged. Its size is bounded.
class LinkHistory {
 public:
  void note(const FabricEvent& event, End end, const Standards& standards);
  // The share of its capacity that one end lost to waiting, over some time.
  void note_waiting(End end, double share, UnixMillis elapsed, const Standards& standards);
  // For the drops since the link was last settled.
  void excuse_drops(Excuse excuse);
  // A node at one end is off or has just restarted, so for a while no new state is a fault.
  void note_boot(Excuse excuse, const Standards& standards);
  // Once a sweep, after the notes.
  void judge(const LinkState& state, const Standards& standards);

  // Worst first.
  const std::vector<LinkFault>& faults() const { return faults_; }
  bool has(Fault fault) const { return std::ranges::count(faults_, fault, &LinkFault::fault) != 0; }
  // The worst of its faults that should keep new jobs off its host.
  std::optional<Fault> harm_to_jobs() const;
  // "flapping,errors"
  std::string fault_names() const;
  // The drops and errors within their windows that are held against the link.
  int counted_drops() const { return counted_drops_; }
  std::vector<ErrorCount> counted_errors() const;
  const std::vector<LinkEvent>& events() const { return events_; }  // Oldest first.
  bool is_booting(UnixMillis now) const { return now < boot_ends_; }
  bool has_dropped_since(UnixMillis time) const {
    return !drops_.empty() && drops_.back().time >= time;
  }
  bool is_waiting(End end) const { return wait_shares_[static_cast<std::size_t>(end)] != 0; }
  // There is nothing to remember.
  bool is_blank(UnixMillis now) const;

  // The message LinkHistory of docs/state.proto.
  void encode(MessageWriter& out) const;
  static LinkHistory decode(const Message& in);

 private:
  struct Drop {
    UnixMillis time = 0;
    Excuse excuse = Excuse::kNone;
  };
  // Errors are held for a sweep, since they can be read just before the drop that caused them.
  enum class Standing : std::uint8_t { kCounted, kBesideDrop, kHeld, kNew };
  struct Errors : ErrorCount {
    UnixMillis time = 0;
    Standing standing = Standing::kNew;
  };

  void note_drops(std::size_t source, std::uint64_t count, const Standards& standards);
  void remember(const FabricEvent& event, End end);
  void settle_errors(bool beside_drop, const Standards& standards);
  void count_drops(const Standards& standards);
  void find_error_faults(const LinkState& state, const Standards& standards,
                         std::vector<LinkFault>& found) const;
  void adopt(std::vector<LinkFault> found, const Standards& standards);

  std::vector<Drop> drops_;  // Oldest first.
  // One drop can be counted at either end and seen in the topology. By those three, since the link
  // was last settled:
  std::array<std::uint64_t, 3> drops_reported_{};
  UnixMillis last_unsettled_ = 0;
  UnixMillis boot_began_ = 0;
  UnixMillis boot_ends_ = 0;
  Excuse boot_excuse_ = Excuse::kNone;
  std::vector<Errors> errors_;
  std::vector<ErrorCount> old_errors_;
  std::array<double, 2> wait_shares_{};  // Averaged over minutes.
  UnixMillis map_changed_ = 0;
  std::vector<LinkEvent> events_;
  int counted_drops_ = 0;
  std::vector<LinkFault> faults_;
  std::vector<LinkFault> pending_;  // States that hold, but are not yet faults.
};

// Whether it counts faults of the cable itself, unlike drops, discards or relay errors.
bool is_physical_error(CounterId counter);
// The share of a link's capacity that so many wait ticks stand for. A tick is taken as 8 bytes.
double wait_share(std::uint64_t ticks, UnixMillis elapsed, std::uint64_t bytes_per_second);
bool is_fast_link(std::uint64_t bytes_per_second);

}  // namespace ibfabric
