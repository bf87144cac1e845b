#include "collectors/opensm/dump_parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "collectors/opensm/perfmgr_source.h"
#include "collectors/text/text_file.h"

namespace ibfabric {
namespace {

constexpr std::size_t kCtimeLength = 24;

// Takes things off the front of a text. After one mismatch, everything fails.
class DumpCursor {
 public:
  enum class State : std::uint8_t { kMatching, kOutOfText, kMismatch };

  explicit DumpCursor(std::string_view text) : rest_(text) {}

  State state() const { return state_; }
  std::string_view rest() const { return rest_; }

  void expect(std::string_view literal) {
    if (state_ != State::kMatching) return;
    if (rest_.starts_with(literal)) return rest_.remove_prefix(literal.size());
    state_ = literal.starts_with(rest_) ? State::kOutOfText : State::kMismatch;
  }

  // The last line needs no end.
  void end_line() {
    if (!rest_.empty()) expect("\n");
  }

  // Up to `end`, which stays.
  std::string_view until(char end, std::size_t longest) {
    if (state_ != State::kMatching) return {};
    const std::size_t length = rest_.substr(0, longest + 1).find(end);
    if (length == std::string_view::npos) {
      state_ = rest_.size() <= longest ? State::kOutOfText : State::kMismatch;
      return {};
    }
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }

  std::string_view time(char end) {
    const std::string_view text = until(end, kCtimeLength);
    if (state_ == State::kMatching && text.size() != kCtimeLength) state_ = State::kMismatch;
    return text;
  }

  template <class Number>
  void number(Number& value, int base = 10) {
    if (state_ != State::kMatching) return;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value, base);
    // At the end of the text, any number but 0 may have lost digits.
    if (end == rest_.end() && rest_ != "0") {
      state_ = State::kOutOfText;
    } else if (error != std::errc{}) {
      state_ = State::kMismatch;
    }
    rest_ = {end, rest_.end()};
  }

 private:
  std::string_view rest_;
  State state_ = State::kMatching;
};

std::string human_label(std::string_view name) { return fmt::format("\n     {:<21}: ", name); }

const std::array<std::string, kPerfMgrCounters>& human_counter_labels() {
  static const auto labels = [] {
    std::array<std::string, kPerfMgrCounters> made;
    std::ranges::transform(perfmgr_counters(), made.begin(), [](CounterId id) {
      const std::string_view name = counter_table()[id].perfmgr_name;
      return human_label(name == "link_int_err" ? "link_integrity_err" : name);
    });
    return made;
  }();
  return labels;
}

// These two take all of a record that follows the node's name.
void take_human_fields(DumpCursor& in, DumpRecord& record) {
  static const std::string reset = human_label("Last Reset");
  static const std::string errors_read = human_label("Last Error Update");
  static const std::string traffic_read = human_label("Last Data Update");
  const auto time_after = [&](std::string_view label) {
    in.expect(label);
    return in.time('\n');
  };
  in.expect("\" 0x");
  in.number(record.key.guid, 16);
  in.expect(" active ");
  in.until(' ', sizeof "FALSE");
  in.expect(" port ");
  in.number(record.key.port);
  record.last_reset = time_after(reset);
  record.errors_read = time_after(errors_read);
  for (std::size_t i = 0; i < kPerfMgrCounters; ++i) {
    if (i == kErrorCounters) record.traffic_read = time_after(traffic_read);
    in.expect(human_counter_labels()[i]);
    in.number(record.totals[i]);
    if (i < kErrorCounters) continue;
    in.expect(" (");
    in.until(')', sizeof "1024.000KB");
    in.expect(")");
  }
  in.end_line();
}

void take_mach_fields(DumpCursor& in, DumpRecord& record) {
  in.expect("\t0x");
  in.number(record.key.guid, 16);
  in.expect("\t");
  in.until('\t', sizeof "FALSE");
  in.expect("\t");
  in.number(record.key.port);
  for (std::string_view* time : {&record.last_reset, &record.errors_read, &record.traffic_read}) {
    in.expect("\t");
    *time = in.time('\t');
  }
  for (std::uint64_t& total : record.totals) {
    in.expect("\t");
    in.number(total);
  }
  in.end_line();
}

// A node's owner chooses its name, and OpenSM writes it as it is, with any quotes, tabs and line
// ends. A name is too short to hold a record, so it ends where all the other fields fit.
DumpCursor::State take_record(std::string_view& text, bool human, DumpRecord& record) {
  if (human && !text.starts_with('"')) return DumpCursor::State::kMismatch;
  const std::string_view named = text.substr(human ? 1 : 0);
  const std::string_view name_room = named.substr(0, kLongestPerfMgrName + 1);
  const char after_name = human ? '"' : '\t';
  bool may_be_cut = name_room.size() <= kLongestPerfMgrName;
  for (std::size_t end = name_room.find(after_name); end != std::string_view::npos;
       end = name_room.find(after_name, end + 1)) {
    DumpCursor in(named.substr(end));
    (human ? take_human_fields : take_mach_fields)(in, record);
    if (in.state() == DumpCursor::State::kMatching) {
      record.node_name = named.substr(0, end);
      text = in.rest();
      return in.state();
    }
    may_be_cut = may_be_cut || in.state() == DumpCursor::State::kOutOfText;
  }
  return may_be_cut ? DumpCursor::State::kOutOfText : DumpCursor::State::kMismatch;
}

}  // namespace

const std::string& mach_heading() {
  static const std::string heading = [] {
    std::string text =
        "\nName\tGUID\tActive\tPort\tLast Reset\tLast Error Update\tLast Data Update";
    for (const CounterId id : perfmgr_counters()) {
      text.append("\t").append(counter_table()[id].perfmgr_name);
    }
    return text + "\n";
  }();
  return heading;
}

DumpEnd parse_dump(std::string_view& text, const std::function<void(const DumpRecord&)>& visit) {
  const std::string_view columns = std::string_view(mach_heading()).substr(1);
  const auto after_blank_lines = [&] {
    return text.substr(std::min(text.find_first_not_of('\n'), text.size()));
  };
  text = after_blank_lines();
  const bool human = !columns.starts_with(text.substr(0, columns.size()));
  DumpRecord record;
  while (!trim(text).empty()) {
    // Blank lines before a row of the mach form are the start of its name.
    const std::string_view next = after_blank_lines();
    if (!human && next.starts_with(columns)) {
      text = next.substr(columns.size());
      continue;
    }
    if (columns.starts_with(next)) return DumpEnd::kCut;
    if (human) text = next;
    const DumpCursor::State state = take_record(text, human, record);
    if (state == DumpCursor::State::kOutOfText) return DumpEnd::kCut;
    if (state == DumpCursor::State::kMismatch) return DumpEnd::kDamaged;
    visit(record);
  }
  return DumpEnd::kWhole;
}

}  // namespace ibfabric
