#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <optional>
#include <tuple>

#include "collectors/opensm/dump_parser.h"
#include "collectors/opensm/live_file.h"
#include "collectors/opensm/perfmgr_source.h"
#include "collectors/opensm/sources.h"
#include "collectors/text/text_file.h"

namespace ibfabric {
namespace {

// The human form takes about 900 bytes a port.
constexpr std::size_t kLargestDump = 1024 * kMebibyte;
// OpenSM goes on reading ports while it writes, and a file server has a clock of its own.
constexpr std::time_t kClockSlackSeconds = 120;

// A dump's times name no zone. They are taken to be in the exporter's.
class DumpTimes {
 public:
  explicit DumpTimes(const LiveFile& file)
      : file_(file), latest_(file.status().st_mtim.tv_sec + kClockSlackSeconds) {}

  // The same for the same text, whatever the zone and the season.
  std::uint64_t identity(std::string_view text) { return parsed(text).as_utc; }

  // 0 for a group that was never read, whose time is the start of 1970.
  UnixMillis moment(std::string_view text) {
    constexpr std::time_t kDay = 86'400;
    const Parsed& time = parsed(text);
    if (time.as_utc < kDay) return 0;
    if (!time.local) {
      file_.fail(fmt::format("{} is later than the file itself; set the exporter's TZ to OpenSM's",
                             excerpt(text)));
    }
    return *time.local * 1000;
  }

 private:
  struct Parsed {
    std::time_t as_utc = 0;
    std::optional<std::time_t> local;
  };

  const Parsed& parsed(std::string_view text) {
    const auto [entry, is_new] = known_.try_emplace(text);
    if (is_new) entry->second = parse(std::string(text));
    return entry->second;
  }

  Parsed parse(const std::string& text) const {
    std::tm fields{};
    if (strptime(text.c_str(), "%a %b %d %T %Y", &fields) != text.c_str() + text.size()) {
      file_.fail(fmt::format("{} is not a time; have OpenSM write the file again", excerpt(text)));
    }
    std::tm utc = fields;
    Parsed result{.as_utc = timegm(&utc)};
    // The hour at the end of summer time comes twice. Take the later one that has already come.
    for (const int summer : {0, 1}) {
      std::tm local = fields;
      local.tm_isdst = summer;
      const std::time_t time = std::mktime(&local);
      if (local.tm_isdst == summer && time <= latest_) {
        result.local = std::max(time, result.local.value_or(time));
      }
    }
    return result;
  }

  const LiveFile& file_;
  std::time_t latest_;
  std::map<std::string_view, Parsed> known_;  // A dump has few distinct times.
};

// Returns where the dump is cut short, or nothing if it is whole.
std::string visit_dump(const LiveFile& file, const PerfMgrVisitor& visit) {
  const auto size = static_cast<std::size_t>(file.status().st_size);
  if (size > kLargestDump) file.fail("too large to be a PerfMgr dump; check --opensm.dump-file");
  std::string text = read_confirmed(size, std::bind_front(&LiveFile::read_at, &file));
  const bool was_rewritten = text.size() < size;
  text = with_plain_line_ends(std::move(text));
  DumpTimes times(file);
  std::string_view rest = text;
  const DumpEnd end = parse_dump(rest, [&](const DumpRecord& record) {
    visit({record.key, record.node_name, times.identity(record.last_reset),
           times.moment(record.errors_read), times.moment(record.traffic_read), record.totals});
  });
  if (end == DumpEnd::kWhole && !was_rewritten) return {};
  std::string place = fmt::format("line {}: {}", std::count(text.c_str(), rest.data(), '\n') + 1,
                                  excerpt(rest.substr(0, rest.find('\n'))));
  if (end != DumpEnd::kDamaged) return place;
  file.fail(place + " does not start a port's record; name the file of 'perfmgr dump_counters'");
}

// Last Reset changes when the console zeroes the totals, but also when OpenSM restarts or a node
// returns, and then they start with all that the registers hold. A dump does not say which.
class DumpSource : public PerfMgrSource {
 public:
  explicit DumpSource(std::filesystem::path path)
      : PerfMgrSource(/*epochs_start_at_zero=*/false), path_(std::move(path)) {}

 private:
  using Version = std::tuple<ino_t, off_t, std::time_t, long>;

  void read_ports(const PerfMgrVisitor& visit) override {
    const LiveFile file(path_, "enable ibfabric-opensm-dump.timer, or set --opensm.dump-file");
    const struct stat& status = file.status();
    const Version version{status.st_ino, status.st_size, status.st_ctim.tv_sec,
                          status.st_ctim.tv_nsec};
    if (version != version_read_) {
      const bool is_first = !has_seen_a_port_;
      const std::string cut = visit_dump(file, [&](const PerfMgrPort& port) {
        has_seen_a_port_ = true;
        visit(port);
      });
      version_read_ = version;
      // Ports beyond the cut keep the totals of an earlier dump, but the first dump has none.
      if (is_first && !cut.empty()) {
        file.fail(cut +
                  " is cut short; have OpenSM write the file again or, if its last number is "
                  "whole, end that line");
      }
    }
    if (!has_seen_a_port_) file.fail("it holds no port yet; OpenSM needs 'perfmgr TRUE'");
  }

  std::filesystem::path path_;
  Version version_read_;
  bool has_seen_a_port_ = false;
};

}  // namespace

std::unique_ptr<CounterSource> make_dump_source(const std::filesystem::path& file) {
  return std::make_unique<DumpSource>(file);
}

}  // namespace ibfabric
