#include "collectors/reading/agent_features.h"

#include "fabric/subnet/agent_directory.h"

namespace ibfabric {
namespace {

constexpr Duration kFeaturesLifetime = std::chrono::hours(1);
constexpr Features kWideFeatures =
    feature::kWideTraffic | feature::kUnicastMulticast | feature::kWideErrors;

}  // namespace

void AgentFeatures::remember(Features features) {
  if (seen_ == 0) seen_ = features & ~(feature::kFecLayouts | feature::kForeignTotals);
}

void AgentFeatures::learn(Features offered, Instant now) {
  const auto has_lasted = [&](std::optional<Instant> since) {
    return since && now - *since >= kLongestBoot;
  };
  const bool has_fewer = (seen_ & ~offered & ~feature::kNarrowTraffic) != 0;
  fewer_since_ = has_fewer ? std::optional(fewer_since_.value_or(now)) : std::nullopt;
  if (offered != 0 && (!has_fewer || has_lasted(fewer_since_))) seen_ = offered;
  // Assuming the 32-bit traffic registers would lead to clearing them.
  Features usable = seen_ != 0 ? seen_ : feature::kWideTraffic;
  if (has_lasted(wide_refused_since_)) usable = (usable & ~kWideFeatures) | feature::kNarrowTraffic;
  current_ = usable;

  const bool settled =
      offered == usable && (usable & feature::kWideTraffic) != 0 && !refuses_wide();
  due_ = settled ? now + kFeaturesLifetime : now;
}

void AgentFeatures::note_wide(bool answered, Instant now) {
  wide_refused_since_ = answered ? std::nullopt : std::optional(wide_refused_since_.value_or(now));
  if (!answered) due_ = now;
}

void AgentFeatures::forget() {
  current_.reset();
  fewer_since_.reset();
  wide_refused_since_.reset();
}

}  // namespace ibfabric
