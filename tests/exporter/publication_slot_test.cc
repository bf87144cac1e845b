#include "exporter/exposition/publication_slot.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <random>
#include <thread>

#include "exporter/exposition/gzip.h"
#include "tests/exporter/exposition_helpers.h"

namespace ibfabric {
namespace {

constexpr MetricSpec kNoise{"noise", MetricType::kGauge, &kLinksCollector, "", "Noise."};

std::string gzip_of(const std::function<void(GzipStream&)>& fill) {
  std::string bytes;
  GzipStream stream([&](std::string_view chunk) { bytes += chunk; });
  fill(stream);
  stream.finish();
  return bytes;
}

TEST(Gzip, AnyMixOfTextsAndPiecesIsOneMember) {
  std::mt19937 random(7);  // NOLINT(cert-msc51-cpp): seeded on purpose.
  Deflater deflater;
  std::string expected;
  const auto fill = [&](GzipStream& stream) {
    for (unsigned i = 0; i < 80; ++i) {
      std::string text(random() % (2U << (i % 19)), '\0');
      const unsigned alphabet = std::array{1, 10, 256}[i % 3];  // The last does not compress.
      for (char& c : text) c = static_cast<char>(random() % alphabet);
      random() % 2 == 0 ? stream.add(text) : stream.add(deflater.compress(text));
      expected += text;
    }
  };
  const std::string text = gunzip(gzip_of(fill));
  EXPECT_TRUE(text == expected);
  EXPECT_EQ(gunzip(gzip_of([](GzipStream&) {})), "");
}

class Slot : public testing::Test {
 protected:
  // Samples of some 10 bytes each when compressed, which differ with the seed.
  Publication noise(unsigned seed, unsigned samples = 5000) {
    return {{report_of([=, this](MetricSink& sink) {
      ++renderings;
      std::mt19937_64 random(seed);
      sink.family(kNoise);
      for (Guid guid = 1; guid <= samples; ++guid) sink.port_sample({{guid, 1}}, {}, random());
    })}};
  }

  std::string plain(const Variant& variant = {}) {
    std::string text;
    slot.read().write(variant, [&](std::string_view chunk) { text += chunk; });
    return text;
  }

  std::string unzipped(const Variant& variant = {}) {
    return gunzip(gzip_of([&](GzipStream& stream) { slot.read().write(variant, stream); }));
  }

  std::atomic<int> renderings = 0;
  Instant now;
  PublicationSlot slot{[this] { return now; }};
};

TEST_F(Slot, IsEmptyBeforeTheFirstPublication) {
  EXPECT_EQ(slot.latest(), nullptr);
  EXPECT_EQ(plain(), "");
  EXPECT_EQ(unzipped(), "");
}

TEST_F(Slot, ServesTheLatestTextInBothEncodings) {
  std::string previous;
  for (const unsigned seed : {1, 2}) {
    slot.publish(noise(seed));
    const std::string text = plain();
    EXPECT_EQ(std::ranges::count(text, '\n'), 5002);
    EXPECT_TRUE(unzipped() == text);
    EXPECT_TRUE(text != std::exchange(previous, text));
  }
}

TEST_F(Slot, APauseKeepsStampedSamplesWithTheirOldStamps) {
  const auto publish = [&](Duration age, bool paused) {
    slot.publish({.reports = {report_of([](MetricSink& sink) {
                    sink.family(kNoise);
                    sink.sample({}, 7.0, 1000);
                  })},
                  .time = 1000 + to_millis(age),
                  .paused = paused});
  };
  publish(std::chrono::seconds(1), false);
  for (const int minutes : {4, 6, 600}) {
    publish(std::chrono::minutes(minutes), true);
    EXPECT_TRUE(plain().ends_with("\nnoise 7 1000\n")) << minutes;
    EXPECT_EQ(unzipped(), plain());
  }
  publish(std::chrono::minutes(601), false);
  EXPECT_EQ(plain(), "");
}

TEST_F(Slot, RendersAheadOnlyWhatWasAskedForLately) {
  slot.publish(noise(1));
  plain();
  renderings = 0;
  slot.publish(noise(2));
  EXPECT_EQ(renderings, 0);

  unzipped();
  slot.publish(noise(3));
  EXPECT_EQ(renderings, 2);
  unzipped();
  EXPECT_EQ(renderings, 2);

  now += PublicationSlot::kDemandLifetime + std::chrono::seconds(1);
  slot.publish(noise(4));
  EXPECT_EQ(renderings, 2);
}

TEST_F(Slot, TenScrapersAtOnceRenderOnce) {
  slot.publish(noise(1, 50'000));
  std::vector<std::future<std::string>> scrapes(10);
  for (auto& scrape : scrapes) scrape = std::async(std::launch::async, [&] { return unzipped(); });
  for (auto& scrape : scrapes) EXPECT_EQ(std::ranges::count(scrape.get(), '\n'), 50'002);
  EXPECT_EQ(renderings, 1);
}

TEST_F(Slot, FreesAPublicationBeforeItRendersTheNext) {
  slot.publish(noise(1));
  unzipped();
  const std::weak_ptr<const Publication> first = slot.latest();
  std::optional<bool> was_freed;
  slot.publish({{report_of([&](MetricSink&) { was_freed = first.expired(); })}});
  EXPECT_EQ(was_freed, true);
}

TEST_F(Slot, DropsRenderingsOnlyWhileNobodyReads) {
  slot.drop_idle_renderings();
  slot.publish(noise(1, 50'000));
  const std::string text = unzipped();
  std::string compressed;
  GzipStream stream([&](std::string_view chunk) {
    compressed += chunk;
    if (compressed.size() > 100) slot.drop_idle_renderings();
  });
  slot.read().write({}, stream);
  EXPECT_EQ(renderings, 1);
  stream.finish();
  EXPECT_TRUE(gunzip(compressed) == text);

  slot.drop_idle_renderings();
  EXPECT_TRUE(unzipped() == text);
  EXPECT_EQ(renderings, 2);
}

TEST_F(Slot, AFullCacheStillServes) {
  constexpr unsigned kSamples = 250'000;  // So many that two renderings fill the cache.
  Variant scraper{.format = Format::kOpenMetrics};
  scraper.excluded.set(&kFecCollector);
  slot.publish(noise(1, kSamples));
  const std::string text = unzipped();
  unzipped({.format = Format::kOpenMetrics});
  EXPECT_TRUE(unzipped(scraper) == text);
  unzipped(scraper);
  EXPECT_EQ(renderings, 4);
}

TEST_F(Slot, TheCacheHoldsAllTheShardsOfALargeFabric) {
  constexpr unsigned kShards = 8;
  slot.publish(noise(1, 250'000));
  for (unsigned i = 0; i < 2 * kShards; ++i) unzipped({.shard = {i % kShards, kShards}});
  EXPECT_EQ(renderings, kShards);
}

TEST_F(Slot, ALoneSlowReaderFinishesItsOwnPublication) {
  slot.publish(noise(1));
  const std::string expected = plain();
  std::string text;
  slot.read().write({}, [&](std::string_view chunk) {
    text += chunk;
    for (unsigned seed = 2; seed < 6; ++seed) slot.publish(noise(seed));
  });
  EXPECT_TRUE(text == expected);
}

TEST_F(Slot, SlowReadersCannotPinPublicationsWithoutBound) {
  for (const bool gzip : {false, true}) {
    std::latch resume(1);
    std::vector<std::future<void>> readers;
    std::vector<std::weak_ptr<const Publication>> publications;
    for (unsigned seed = 0; seed < 5; ++seed) {
      slot.publish(noise(seed));
      publications.push_back(slot.latest());
      auto stuck = std::make_shared<std::promise<void>>();
      const Output stall = [&resume, stuck, stalled = false](std::string_view chunk) mutable {
        if (chunk.size() < 100 || std::exchange(stalled, true)) return;
        stuck->set_value();
        resume.wait();
      };
      readers.push_back(std::async(std::launch::async, [=, this] {
        GzipStream stream(stall);
        gzip ? slot.read().write({}, stream) : slot.read().write({}, stall);
      }));
      stuck->get_future().wait();
    }
    // A reader of gzip lets go even while it is stuck.
    if (gzip) {
      EXPECT_TRUE(publications[0].expired());
    }
    resume.count_down();
    for (std::size_t i = 0; i < readers.size(); ++i) {
      if (i + PublicationSlot::kMaxRetired + 1 < readers.size()) {
        EXPECT_THROW(readers[i].get(), ReaderTooSlow);
      } else {
        EXPECT_NO_THROW(readers[i].get());
      }
      EXPECT_EQ(publications[i].expired(), i + 1 < readers.size());
    }
  }
}

}  // namespace
}  // namespace ibfabric
