#include "exporter/state/state_store.h"

#include <gmock/gmock.h>
#include <sys/fsuid.h>

#include <future>

#include "exporter/daemon/publisher.h"
#include "exporter/exposition/gzip.h"
#include "exporter/state/state_envelope.h"
#include "tests/input_errors.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

std::string bytes_of(const fs::path& file) {
  return {std::istreambuf_iterator<char>(std::ifstream(file, std::ios::binary).rdbuf()), {}};
}

std::string state_file(std::string_view payload, std::uint32_t version = kStateVersion) {
  return state_header({version, payload}) + std::string(payload);
}

std::optional<std::string> resumed_by(StateStore& store) {
  std::optional<std::string> payload;
  store.load([&](std::string_view bytes) { payload = bytes; });
  return payload;
}

class SavedState : public testing::Test {
 protected:
  // Root ignores permissions, so the files belong to another user. For anyone else this is void.
  static constexpr uid_t kNobody = 65534;
  static void SetUpTestSuite() { setfsuid(kNobody); }
  static void TearDownTestSuite() { setfsuid(geteuid()); }

  void SetUp() override {
    fs::create_directory(directory_);
    configure_log(LogLevel::kError, LogFormat::kLogfmt);
  }
  void TearDown() override {
    allow_writes(true);
    configure_log(LogLevel::kInfo, LogFormat::kLogfmt);
  }

  void restart() {
    store_.emplace(directory_, "fabric", [this] { return now_; });
  }
  std::optional<std::string> resumed_after_restart() {
    restart();
    return resumed_by(*store_);
  }
  void allow_writes(bool allow) {
    fs::permissions(directory_, fs::perms::owner_write,
                    allow ? fs::perm_options::add : fs::perm_options::remove);
  }
  // As on a read-only file system, nothing in the directory can be changed meanwhile.
  void lose_disk() {
    fs::rename(directory_, scratch_.path() / "away");
    scratch_.write("state", "");
  }
  void crash_and_regain_disk() {
    store_.reset();
    fs::remove(directory_);
    fs::rename(scratch_.path() / "away", directory_);
  }
  void block_saves() { scratch_.write("state/fabric.state.new/blocker", ""); }
  void unblock_saves() { fs::remove_all(directory_ / "fabric.state.new"); }

  ScratchDirectory scratch_;
  fs::path directory_ = scratch_.path() / "state";
  UnixMillis now_ = 1'700'000'000'000;
  fs::path file_ = directory_ / "fabric.state";
  std::optional<StateStore> store_;
};

TEST_F(SavedState, ComesBackAfterARestart) {
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
  store_->save("totals");
  store_->save("");
  EXPECT_EQ(bytes_of(file_), std::string("IBFSTATE\2\0\0\0\x57\x76\x12\xAAtotals", 22));
  EXPECT_EQ(store_->status().bytes, 22U);
  EXPECT_EQ(resumed_after_restart(), "totals");
  EXPECT_TRUE(store_->status().writable);
}

TEST_F(SavedState, AnyFlippedBitOrCutIsNoticed) {
  const std::string whole = state_file("totals");
  for (std::size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    std::string flipped = whole;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_THROW(open_state_envelope(flipped), InputError) << bit;
    EXPECT_THROW(open_state_envelope(whole.substr(0, bit / 8)), InputError) << bit;
  }
}

TEST_F(SavedState, EveryDamagedFileIsKept) {
  scratch_.write("state/fabric.state", "first");
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
  store_->save("unusable");
  restart();
  store_->load([](std::string_view) { throw InputError("it ends early"); });
  store_->save("new");
  EXPECT_THAT(store_->status().discarded, ElementsAre(1, 0));
  EXPECT_EQ(bytes_of(file_.string() + ".damaged-1"), "first");
  EXPECT_EQ(bytes_of(file_.string() + ".damaged-2"), state_file("unusable"));
  EXPECT_EQ(resumed_after_restart(), "new");
}

TEST_F(SavedState, ANewerVersionIsRefusedAndLeftAlone) {
  scratch_.write("state/fabric.state", state_file("future", kStateVersion + 1));
  EXPECT_THAT(input_error_of([&] { resumed_after_restart(); }),
              HasSubstr("run the newer exporter"));
  store_->save("present");
  EXPECT_FALSE(store_->status().writable);
  EXPECT_EQ(bytes_of(file_), state_file("future", kStateVersion + 1));
}

TEST_F(SavedState, ASecondInstanceIsRefusedAndHarmsNothing) {
  resumed_after_restart();
  store_->save("first");
  StateStore second(directory_, "fabric");
  EXPECT_THAT(input_error_of([&] { resumed_by(second); }), HasSubstr("its own --state.directory"));
  second.save("second");
  EXPECT_EQ(resumed_after_restart(), "first");

  StateStore host(directory_, "host");
  EXPECT_EQ(input_error_of([&] { resumed_by(host); }), "accepted");
}

TEST_F(SavedState, AnotherUsersFileIsRefusedAndLeftAlone) {
  resumed_after_restart();
  store_->save("totals");
  store_.reset();
  fs::permissions(directory_ / "fabric.lock", fs::perms::none);

  EXPECT_THROW(resumed_after_restart(), InputError);
  EXPECT_EQ(bytes_of(file_), state_file("totals"));
}

TEST_F(SavedState, AFailedSaveWithdrawsTheOlderFile) {
  resumed_after_restart();
  store_->save("old");
  block_saves();
  store_->save("served");
  EXPECT_FALSE(store_->status().writable);
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
}

TEST_F(SavedState, AFailedSaveIsTriedAgainWithoutNewsAndRecoveryTakesTwo) {
  resumed_after_restart();
  block_saves();
  store_->save("served");
  unblock_saves();
  store_->save("");
  EXPECT_FALSE(store_->status().writable);
  store_->save("");
  EXPECT_TRUE(store_->status().writable);
  EXPECT_EQ(resumed_after_restart(), "served");
}

TEST_F(SavedState, AFileThatCannotBeRemovedLosesItsLease) {
  resumed_after_restart();
  store_->save("old");
  allow_writes(false);
  store_->save("served");
  allow_writes(true);
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
  EXPECT_THAT(store_->status().discarded, ElementsAre(0, 1));
}

TEST_F(SavedState, AReadOnlyDirectoryIsNotResumedFromThenOrLater) {
  resumed_after_restart();
  store_->save("old");
  allow_writes(false);
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
  EXPECT_FALSE(store_->status().writable);
  EXPECT_THAT(store_->status().discarded, ElementsAre(0, 1));
  allow_writes(true);
  EXPECT_EQ(resumed_after_restart(), std::nullopt);
}

TEST_F(SavedState, ADeletedDirectoryIsMadeAndLockedAgain) {
  resumed_after_restart();
  fs::remove_all(directory_);
  store_->save("totals");
  EXPECT_EQ(bytes_of(file_), state_file("totals"));
  StateStore second(directory_, "fabric");
  EXPECT_THROW(resumed_by(second), InputError);
}

TEST_F(SavedState, TotalsAreWithheldForAsLongAsAnOlderFileWouldBeResumedFrom) {
  for (const UnixMillis wait : {StateStore::kLease, StateStore::kLease + 1}) {
    resumed_after_restart();
    EXPECT_TRUE(store_->save("old"));
    lose_disk();
    EXPECT_FALSE(store_->save("new"));
    now_ += wait;
    const bool served = store_->save("newer");
    EXPECT_EQ(served, wait > StateStore::kLease);
    crash_and_regain_disk();
    EXPECT_EQ(resumed_after_restart(), served ? std::nullopt : std::optional<std::string>("old"));
  }
}

TEST_F(SavedState, ARoundWithoutNewsRenewsTheLease) {
  resumed_after_restart();
  store_->save("totals");
  now_ += 2 * StateStore::kLease;
  store_->save("");
  lose_disk();
  crash_and_regain_disk();
  EXPECT_EQ(resumed_after_restart(), "totals");
}

TEST_F(SavedState, AfterACleanStopTheFileNeverExpires) {
  resumed_after_restart();
  store_->save("totals");
  store_.reset();
  now_ += 1000 * StateStore::kLease;
  EXPECT_EQ(resumed_after_restart(), "totals");
  lose_disk();
  now_ += 1000 * StateStore::kLease;
  EXPECT_FALSE(store_->save("new"));
  crash_and_regain_disk();
}

// Runs when the slot renders it, which a demanded variant makes it do before the swap.
class WatchedReport final : public Report {
 public:
  explicit WatchedReport(std::function<void()> on_write) : on_write_(std::move(on_write)) {}
  void write(MetricSink& /*sink*/) const override { on_write_(); }

 private:
  std::function<void()> on_write_;
};

TEST_F(SavedState, IsWrittenBeforeServingAndOutlivesAnOvertakenRound) {
  resumed_after_restart();
  PublicationSlot slot;
  slot.publish({});
  GzipStream demand([](std::string_view) {});
  slot.read().write(Variant{}, demand);

  std::promise<std::string> saved_when_rendered;
  std::promise<void> proceed;
  std::once_flag once;
  const auto slow = std::make_shared<WatchedReport>([&] {
    std::call_once(once, [&] {
      saved_when_rendered.set_value(bytes_of(file_));
      proceed.get_future().wait();
    });
  });
  {
    Publisher publisher(*store_, slot);
    publisher.submit({.reports = {slow}}, "first");
    EXPECT_EQ(saved_when_rendered.get_future().get(), state_file("first"));
    publisher.submit({}, "second");
    publisher.submit({}, "third");
    publisher.submit({}, "");
    proceed.set_value();
  }
  EXPECT_EQ(resumed_after_restart(), "third");
}

}  // namespace
}  // namespace ibfabric
