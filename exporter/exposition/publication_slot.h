#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include "collectors/metric.h"
#include "exporter/exposition/output.h"
#include "exporter/exposition/variant.h"

namespace ibfabric {

struct FabricSnapshot;
class GzipStream;

// One round of a producer.
struct Publication {
  std::vector<std::shared_ptr<const Report>> reports;
  std::shared_ptr<const FabricSnapshot> snapshot;  // Null in the sysfs slot.
  std::optional<CollectorStatus> sysfs_status;     // Only there.
  ExpositionOptions options;
  // Stamped samples that are too old at this time are left out.
  UnixMillis time = system_time();
  // It repeats old readings on purpose, so it takes the time of the publication that it replaces.
  bool paused = false;
};

// Thrown at a reader that is so far behind that its publication had to be freed.
class ReaderTooSlow : public std::runtime_error {
 public:
  ReaderTooSlow() : std::runtime_error("the client read too slowly to keep up with the sweeps") {}
};

// The latest publication of one producer, and its compressed renderings.
// One thread publishes, and any number read.
class PublicationSlot {
  class Generation;

 public:
  // One publication, however many follow while it is read. Empty before the first.
  // Each function may throw ReaderTooSlow.
  class Reader {
   public:
    std::shared_ptr<const Publication> publication() const;
    void write(const Variant& variant, const Output& output) const;
    void write(const Variant& variant, GzipStream& stream) const;

   private:
    friend PublicationSlot;
    explicit Reader(PublicationSlot& slot) : slot_(slot), generation_(slot.current()) {}

    PublicationSlot& slot_;
    std::shared_ptr<Generation> generation_;
  };

  // Variants are rendered ahead for this long after a request: longer than any sane scrape
  // interval.
  static constexpr Duration kDemandLifetime = std::chrono::seconds(130);
  // How many replaced publications may stay in memory for their readers.
  static constexpr std::size_t kMaxRetired = 2;

  explicit PublicationSlot(std::function<Instant()> clock = std::chrono::steady_clock::now);

  // Swaps, and then compresses the variants in demand, so that two rounds' text is not held at
  // once. A reader that comes meanwhile waits for its variant.
  void publish(Publication publication);
  // Makes room for the next round, unless this one is being read. From any thread.
  void drop_idle_renderings();

  // Null before the first publication.
  std::shared_ptr<const Publication> latest() const;

  Reader read() { return Reader(*this); }

 private:
  std::shared_ptr<Generation> current() const;
  std::vector<Variant> variants_in_demand();
  void note_demand(const Variant& variant);
  void retire(std::shared_ptr<Generation> generation);

  std::function<Instant()> clock_;
  std::vector<std::weak_ptr<Generation>> retired_;  // Oldest first. The publisher's alone.
  mutable std::mutex mutex_;                        // For the next two. Never held for long.
  std::shared_ptr<Generation> current_;
  std::map<Variant, Instant> last_requested_;
};

}  // namespace ibfabric
