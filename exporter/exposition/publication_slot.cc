#include "exporter/exposition/publication_slot.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "exporter/exposition/gzip.h"
#include "exporter/exposition/report_writer.h"

namespace ibfabric {
namespace {

// The cache takes variants while it holds less than this plus one and a half times the largest,
// with all its shards. That makes room for both formats. The rest are compressed as they are sent.
constexpr std::size_t kCacheBaseBytes = std::size_t{1} << 20;
constexpr std::size_t kMaxVariants = std::size_t{2} * kMaxShards;

// The compressed text of one variant.
using Rendering = std::vector<std::shared_ptr<const GzipPiece>>;

}  // namespace

// A publication and the renderings made of it.
class PublicationSlot::Generation {
 public:
  explicit Generation(std::shared_ptr<const Publication> publication)
      : publication_(std::move(publication)) {}

  std::shared_ptr<const Publication> publication() const {
    const std::scoped_lock lock(content_mutex_);
    if (revoked_) throw ReaderTooSlow();
    return publication_;
  }

  void write(const Variant& variant, const Output& output) const {
    const Output guarded = [&](std::string_view chunk) {
      if (revoked_) throw ReaderTooSlow();
      output(chunk);
    };
    const auto held = publication();
    write_reports(held->reports, variant, held->options, guarded, held->time);
  }

  std::shared_ptr<const Rendering> cached(const Variant& variant) const {
    const std::scoped_lock lock(content_mutex_);
    const auto found = cache_.find(variant);
    return found == cache_.end() ? nullptr : found->second;
  }

  // Null if the cache has no room for it.
  std::shared_ptr<const Rendering> render(const Variant& variant) {
    if (auto rendering = cached(variant)) return rendering;
    const std::scoped_lock one_at_a_time(render_mutex_);
    if (auto rendering = cached(variant)) return rendering;
    if (cached_bytes_ >= budget_ || cached_variants_ >= kMaxVariants) return nullptr;
    auto rendering = std::make_shared<Rendering>();
    std::size_t bytes = 0;
    Deflater deflater;
    write(variant, [&](std::string_view text) {
      rendering->push_back(std::make_shared<GzipPiece>(deflater.compress(text)));
      bytes += rendering->back()->blocks.size();
    });
    cached_bytes_ += bytes;
    ++cached_variants_;
    const std::size_t all_shards = bytes * variant.shard.count;
    budget_ = std::max(budget_, kCacheBaseBytes + all_shards * 3 / 2);
    const std::scoped_lock lock(content_mutex_);
    if (revoked_) throw ReaderTooSlow();
    return cache_[variant] = std::move(rendering);
  }

  // Lets go of its content now, and stops each reader at its next chunk.
  void revoke() {
    const std::scoped_lock lock(content_mutex_);
    revoked_ = true;
    publication_.reset();
    cache_.clear();
  }

 private:
  std::atomic<bool> revoked_ = false;

  std::mutex render_mutex_;  // For the next three.
  std::size_t budget_ = kCacheBaseBytes;
  std::size_t cached_bytes_ = 0;
  std::size_t cached_variants_ = 0;

  mutable std::mutex content_mutex_;  // For the next two. Never held for long.
  std::shared_ptr<const Publication> publication_;
  std::map<Variant, std::shared_ptr<const Rendering>> cache_;
};

PublicationSlot::PublicationSlot(std::function<Instant()> clock) : clock_(std::move(clock)) {}

void PublicationSlot::publish(Publication publication) {
  auto previous = current();
  if (publication.paused && previous) publication.time = previous->publication()->time;
  const auto next =
      std::make_shared<Generation>(std::make_shared<const Publication>(std::move(publication)));
  {
    const std::scoped_lock lock(mutex_);
    current_ = next;
  }
  retire(std::move(previous));
  for (const Variant& variant : variants_in_demand()) next->render(variant);
}

void PublicationSlot::drop_idle_renderings() {
  std::shared_ptr<Generation> idle;
  {
    const std::scoped_lock lock(mutex_);
    if (current_.use_count() != 1) return;
    idle = std::exchange(current_, std::make_shared<Generation>(current_->publication()));
  }
  idle.reset();
  // The pieces are too small for malloc to map singly, so it would keep what they leave.
  malloc_trim(0);
}

std::shared_ptr<const Publication> PublicationSlot::latest() const {
  const std::scoped_lock lock(mutex_);
  return current_ ? current_->publication() : nullptr;
}

std::shared_ptr<const Publication> PublicationSlot::Reader::publication() const {
  return generation_ ? generation_->publication() : nullptr;
}

void PublicationSlot::Reader::write(const Variant& variant, const Output& output) const {
  if (generation_) generation_->write(variant, output);
}

void PublicationSlot::Reader::write(const Variant& variant, GzipStream& stream) const {
  slot_.note_demand(variant);
  if (!generation_) return;
  // A reader that is stuck on its socket must hold no more than one piece of the rendering.
  std::weak_ptr<const Rendering> rendering;
  std::size_t piece_count = 0;
  if (const auto whole = generation_->render(variant)) {
    rendering = whole;
    piece_count = whole->size();
  } else {
    return write(variant, [&](std::string_view text) { stream.add(text); });
  }
  const auto piece = [&](std::size_t index) {
    const auto whole = rendering.lock();
    if (!whole) throw ReaderTooSlow();
    return (*whole)[index];
  };
  for (std::size_t i = 0; i < piece_count; ++i) stream.add(*piece(i));
}

std::shared_ptr<PublicationSlot::Generation> PublicationSlot::current() const {
  const std::scoped_lock lock(mutex_);
  return current_;
}

std::vector<Variant> PublicationSlot::variants_in_demand() {
  const Instant oldest = clock_() - kDemandLifetime;
  const std::scoped_lock lock(mutex_);
  std::erase_if(last_requested_, [&](const auto& entry) { return entry.second < oldest; });
  std::vector<Variant> variants;
  variants.reserve(last_requested_.size());
  for (const auto& entry : last_requested_) variants.push_back(entry.first);
  return variants;
}

void PublicationSlot::note_demand(const Variant& variant) {
  const Instant now = clock_();
  const std::scoped_lock lock(mutex_);
  if (last_requested_.size() < kMaxVariants || last_requested_.contains(variant)) {
    last_requested_[variant] = now;
  }
}

void PublicationSlot::retire(std::shared_ptr<Generation> generation) {
  retired_.emplace_back(generation);
  generation.reset();
  std::erase_if(retired_, [](const auto& retired) { return retired.expired(); });
  if (retired_.size() <= kMaxRetired) return;
  if (const auto oldest = retired_.front().lock()) oldest->revoke();
  retired_.erase(retired_.begin());
}

}  // namespace ibfabric
