#include "collectors/links/csv_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "collectors/text/csv.h"

namespace ibfabric {
namespace {

constexpr std::size_t kHeaderWithinBytes = 16'384;
constexpr std::size_t kLargestCsvPlan = 64 * kMebibyte;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, word) != 0;
}

struct Heading {
  enum Kind : std::uint8_t { kName, kPort, kRate, kOther };
  Kind kind = kOther;
  std::optional<std::size_t> side;
};

// "Source port", "to_name", "Switch A".
Heading read_heading(std::string_view cell) {
  std::string text = lower_case(cell);
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isalnum(c) == 0; }, ' ');
  Heading heading;
  for (std::string_view rest = trim(text); !rest.empty();) {
    const std::string_view word = take_word(rest);
    if (is_among(word, {"from", "source", "src", "local", "a"})) {
      heading.side = 0;
    } else if (is_among(word, {"to", "destination", "dest", "dst", "remote", "peer", "b"})) {
      heading.side = 1;
    } else if (is_among(word, {"port", "panel"})) {
      heading.kind = Heading::kPort;
    } else if (is_among(word, {"rate", "speed"})) {
      heading.kind = Heading::kRate;
    } else if (is_among(word, {"name", "node", "device", "switch", "host", "hostname"})) {
      if (heading.kind == Heading::kOther) heading.kind = Heading::kName;
    } else if (!is_among(word, {"number", "label", "link", "end"})) {
      return {};
    }
  }
  if (heading.side && heading.kind == Heading::kOther) heading.kind = Heading::kName;
  return heading;
}

// By kind, then by side.
using PlanColumns = std::array<std::array<std::optional<std::size_t>, 2>, Heading::kOther>;

// Headings that name no side take the free ones, from the left.
std::optional<PlanColumns> read_plan_header(const CsvRow& row) {
  PlanColumns columns;
  for (const bool with_side : {true, false}) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto [kind, side] = read_heading(row[column]);
      if (kind == Heading::kOther || side.has_value() != with_side) continue;
      auto& place = columns[kind][side.value_or(columns[kind][0] ? 1 : 0)];
      if (!place) place = column;
    }
  }
  const auto has_both = [&](Heading::Kind kind) { return columns[kind][0] && columns[kind][1]; };
  if (!has_both(Heading::kName) || !has_both(Heading::kPort)) return std::nullopt;
  return columns;
}

// "1/12/2", or "1/12/2/2" for the second half of a split port.
bool is_panel_label(std::string_view text) {
  std::size_t parts = 0;
  for (const auto part : std::views::split(text, '/')) {
    const std::string_view digits(part.begin(), part.end());
    if (!parse_number<PortNumber>(digits) || digits.starts_with('0')) return false;
    ++parts;
  }
  return parts == 3 || parts == 4;
}

class CsvPlanParser {
 public:
  CsvPlanParser(const TextFile& file, char separator) : file_(file), separator_(separator) {}

  bool finds_header() {
    const std::string_view top = std::string_view(file_.content()).substr(0, kHeaderWithinBytes);
    read_csv(top, separator_, StrayQuotes::kKept, [&](const CsvRow& row) {
      if (columns_) return;
      columns_ = read_plan_header(row);
      header_ = row;
    });
    return columns_.has_value();
  }

  std::vector<PlannedCable> parse() {
    file_.refuse_binary();
    if (file_.content().size() > kLargestCsvPlan)
      file_.fail(1, "is over the limit of 64 MiB for CSV; check that it is the right file");
    bool is_below_header = false;
    const bool is_sound =
        read_csv(file_.content(), separator_, StrayQuotes::kRefused, [&](const CsvRow& row) {
          ++row_;
          if (row == header_) {
            is_below_header = true;
          } else if (is_below_header) {
            add_cable(row);
          }
        });
    if (!is_sound)
      file_.fail(row_ + 1, "has a stray quote; put quotes around the cell, and double those in it");
    if (cables_.empty()) file_.fail(row_, "holds no cable; add a row for each below the header");
    return std::move(cables_);
  }

 private:
  // An apostrophe is how people keep a spreadsheet from turning 1/12/2 into a date.
  std::string_view cell(const CsvRow& row, Heading::Kind kind, std::size_t side) const {
    const std::size_t column = columns_.value_or(PlanColumns{})[kind][side].value_or(row.size());
    const std::string_view text = column < row.size() ? trim(row[column]) : "";
    return text.substr(text.starts_with('\'') ? 1 : 0);
  }

  void add_cable(const CsvRow& row) {
    PlannedCable cable{row_};
    // An empty row, a subheading or a spare port.
    for (const std::size_t side : {0, 1}) {
      if (cell(row, Heading::kName, side).empty() && cell(row, Heading::kPort, side).empty())
        return;
    }
    for (const std::size_t side : {0, 1})
      cable.ends[side] = read_end(cell(row, Heading::kName, side), cell(row, Heading::kPort, side));
    read_rate(cell(row, Heading::kRate, 0), cable);
    cables_.push_back(std::move(cable));
  }

  PlannedEnd read_end(std::string_view name, std::string_view port) const {
    if (name.empty())
      file_.fail(row_, "has a port with no name; fill in every row, and merge no cells");
    PlannedEnd end{std::string(name)};
    const std::string text = lower_case(port);
    const std::string_view label = std::string_view(text).substr(text.starts_with("ib") ? 2 : 0);
    if (is_panel_label(label)) {
      end.panel = label;
    } else if (text.starts_with("mlx") || text.starts_with("hca-")) {
      end.name += fmt::format(" {}", port);
    } else if (!text.empty()) {
      end.port = parse_number<PortNumber>(text).value_or(0);
      if (end.port == 0) {
        file_.fail(row_, fmt::format("cannot read the port {}; write a number, a panel label such "
                                     "as 1/12/2 in a column of text, or a device such as mlx5_0",
                                     excerpt(port)));
      }
    }
    return end;
  }

  void read_rate(std::string_view written, PlannedCable& cable) const {
    std::string text = lower_case(written);
    std::erase(text, ' ');
    if (text == "hdr100" || text == "ndr200") text = "2x" + text.substr(0, 3);
    const bool has_width = !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) != 0;
    const std::size_t split = has_width ? text.find('x') + 1 : 0;
    cable.width = width_named(text.substr(0, split));
    cable.speed = speed_named(text.substr(split));
    if ((split != 0 && cable.width == Width::kUnknown) ||
        (split != text.size() && cable.speed == Speed::kUnknown)) {
      file_.fail(row_, fmt::format("cannot read the rate {}; write one like 4xNDR, NDR or HDR100",
                                   excerpt(written)));
    }
  }

  const TextFile& file_;
  char separator_;
  CsvRow header_;
  std::optional<PlanColumns> columns_;
  std::size_t row_ = 0;  // As a spreadsheet numbers them.
  std::vector<PlannedCable> cables_;
};

}  // namespace

std::optional<std::vector<PlannedCable>> parse_csv_plan(const TextFile& file) {
  for (const char separator : {',', ';', '\t'}) {
    if (CsvPlanParser parser(file, separator); parser.finds_header()) return parser.parse();
  }
  return std::nullopt;
}

}  // namespace ibfabric
