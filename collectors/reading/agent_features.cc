#include "collectors/reading/agent_features.h"

#include <algorithm>
#include <utility>

namespace ibfabric {
namespace {

constexpr Duration kLongestBoot = std::chrono::minutes(5);
constexpr Duration kFeaturesLifetime = std::chrono::hours(1);
constexpr Features kWideFeatures =
    feature::kWideTraffic | feature::kUnicastMulticast | feature::kWideErrors;

}  // namespace

void Agent::learn_features(Features offered, Instant now) {
  const auto has_lasted = [&](std::optional<Instant> since) {
    return since && now - *since >= kLongestBoot;
  };
  if ((features_seen & ~offered & ~feature::kNarrowTraffic) == 0) {
    fewer_features_since.reset();
  } else if (!fewer_features_since) {
    fewer_features_since = now;
  }
  if (offered != 0 && (!fewer_features_since || has_lasted(fewer_features_since))) {
    features_seen = offered;
  }
  // Assuming the 32-bit traffic registers would lead to clearing them.
  Features usable = features_seen != 0 ? features_seen : feature::kWideTraffic;
  if (has_lasted(wide_refused_since)) usable = (usable & ~kWideFeatures) | feature::kNarrowTraffic;
  features = usable;

  const bool settled =
      offered == usable && (usable & feature::kWideTraffic) != 0 && !wide_refused_since;
  features_due = settled ? now + kFeaturesLifetime : now;
}

void Agent::note_unsupported(BankSet banks, Instant now) {
  if (banks == 0 || std::exchange(unsupported, unsupported | banks) != 0) return;
  unsupported_for = std::clamp<Duration>(4 * unsupported_for, kLongestBoot, std::chrono::hours(24));
  unsupported_until = now + unsupported_for;
}

void Agent::forget_answers() {
  features.reset();
  fewer_features_since.reset();
  wide_refused_since.reset();
  unsupported = answered = ignored_once = 0;
  unsupported_for = {};
  verified_lid = 0;
  tick_requests = 0;
}

}  // namespace ibfabric
