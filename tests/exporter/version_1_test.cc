#include "exporter/state/version_1.h"

#include <gtest/gtest.h>

#include <fstream>
#include <sstream>

#include "collectors/counting/port_ledger.h"
#include "exporter/state/state_envelope.h"

namespace ibfabric {
namespace {

class Version1Fixture : public testing::Test {
 protected:
  Version1Fixture() {
    std::stringstream bytes;
    bytes << std::ifstream(FIXTURES "/state-v1/fabric.state", std::ios::binary).rdbuf();
    payload = open_state_envelope(bytes.str()).payload;
  }

  std::string payload;
};

TEST_F(Version1Fixture, EveryCounterAndBankOfItIsStillKnown) {
  const std::string migrated = migrate_version_1("fabric", payload);
  const SavedNames names(Message(migrated).message(3));
  ASSERT_EQ(names.counters.size(), 133);
  EXPECT_EQ(std::ranges::count(names.counters, std::optional<CounterId>()), 0);
  EXPECT_EQ(std::ranges::count(names.banks, std::optional<Bank>()), 0);
  EXPECT_EQ(register_name(names.counters[46].value_or(0)), "fec_lane_corrected_blocks:0");
  EXPECT_EQ(register_name(names.counters[132].value_or(0)), "sl_receive_bytes:15");
}

TEST_F(Version1Fixture, IsRefusedWhenCutAnywhere) {
  for (std::size_t size = 0; size < payload.size(); size += 7) {
    EXPECT_THROW(migrate_version_1("fabric", payload.substr(0, size)), InputError) << size;
  }
}

}  // namespace
}  // namespace ibfabric
