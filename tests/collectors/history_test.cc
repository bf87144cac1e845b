#include "tests/model/history.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/model/oracle.h"

namespace ibfabric::model {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr std::uint64_t kUsualHistories = 50;
#else
constexpr std::uint64_t kUsualHistories = 1000;
#endif

std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text == nullptr ? otherwise : std::stoull(text);
}

// To replay one history: IBFABRIC_FIRST_SEED=123 IBFABRIC_HISTORIES=1.
void expect_no_breach(std::string (*play)(std::uint64_t), std::uint64_t usual_count) {
  const std::uint64_t first = number_from_environment("IBFABRIC_FIRST_SEED", 1);
  const std::uint64_t end = first + number_from_environment("IBFABRIC_HISTORIES", usual_count);
  int breaches = 0;
  for (std::uint64_t seed = first; seed < end && breaches < 10; ++seed) {
    const std::string breach = play(seed);
    if (breach.empty()) continue;
    ADD_FAILURE() << "seed " << seed << ": " << breach;
    ++breaches;
  }
}

TEST(Histories, UnderEveryFaultTotalsNeverFallOrExceedTheTruth) {
  expect_no_breach(play_troubled_history, kUsualHistories);
  if (number_from_environment("IBFABRIC_HISTORIES", kUsualHistories) < 40) return;
  for (std::size_t id = 0; id < counter_table().size(); ++id) {
    EXPECT_GT(Oracle::checked_exactly[id], 0) << counter_table()[id].name;
  }
}

TEST(Histories, WithoutFaultsTotalsEqualTheTruth) {
  expect_no_breach(play_calm_history, kUsualHistories / 10);
}

}  // namespace
}  // namespace ibfabric::model
