#include "exporter/commands/check_printing.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "exporter/settings/setting.h"

namespace ibfabric {
namespace {

constexpr int kNotesShownOfAKind = 12;
constexpr std::string_view kWipeLine = "\r\x1B[K";

std::string count_of(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string aligned(const std::vector<Words>& rows, std::string_view indent) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Words& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Words& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] != 0) line += fmt::format("{:{}}  ", without_controls(row[i]), widths[i]);
    }
    text += fmt::format("{}{}\n", indent, line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return text;
}

std::string summary_line(const CheckResult& result) {
  std::string text = fmt::format(
      "{} {}, {} and {}", result.watched == Duration() ? "Checked" : "Watched",
      count_of(result.switches, "switch", "switches"),
      count_of(result.adapters, "adapter", "adapters"), count_of(result.links, "link", "links"));
  if (result.watched != Duration()) text += " for " + format_duration(result.watched);
  text += fmt::format(": {}.\n", result.faults.empty()
                                     ? "no faults"
                                     : fmt::format("{} faulty", result.faults.size()));
  if (result.faults_elsewhere != 0)
    text += fmt::format("The rest of the fabric has {} faulty.\n", result.faults_elsewhere);
  return text;
}

std::string fault_table(const std::vector<FaultRow>& faults) {
  const bool has_cables =
      !std::ranges::all_of(faults, &std::string_view::empty, &FaultRow::serial_number);
  std::vector<Words> rows = {{"FAULT", "FROM", "TO", has_cables ? "CABLE" : "", "DETAIL"}};
  std::vector<Words> actions;
  for (const FaultRow& row : faults) {
    rows.push_back({row.faults, row.ends[0].text(), row.ends[1].text(),
                    std::string(row.serial_number), row.detail});
    const Words action = {std::string(row.fault), std::string(row.action)};
    if (std::ranges::count(actions, action) == 0) actions.push_back(action);
  }
  return fmt::format("\n{}\nWhat to do\n{}", aligned(rows, ""), aligned(actions, "  "));
}

std::string note_table(const std::vector<CheckNote>& notes) {
  std::map<std::string_view, int> totals;
  for (const CheckNote& note : notes) ++totals[note.kind];
  std::map<std::string_view, int> seen;
  std::vector<Words> rows;
  for (const auto& [kind, text] : notes) {
    if (++seen[kind] <= kNotesShownOfAKind) {
      rows.push_back({std::string(kind), text});
    } else if (seen[kind] == totals[kind]) {
      rows.push_back({std::string(kind), fmt::format("and {} more, which --format=json lists",
                                                     totals[kind] - kNotesShownOfAKind)});
    }
  }
  return "\nNotes\n" + aligned(rows, "  ");
}

}  // namespace

std::string check_table(const CheckResult& result) {
  return summary_line(result) + (result.faults.empty() ? "" : fault_table(result.faults)) +
         (result.notes.empty() ? "" : note_table(result.notes));
}

std::string check_json(const CheckResult& result) {
  ApiJson faults = ApiJson::array();
  for (const FaultRow& row : result.faults) faults.push_back(fault_json(row));
  ApiJson notes = ApiJson::array();
  for (const auto& [kind, text] : result.notes) notes.push_back({{"kind", kind}, {"text", text}});
  const ApiJson json = {{"switches", result.switches},
                        {"adapters", result.adapters},
                        {"links", result.links},
                        {"faults", std::move(faults)},
                        {"faults_elsewhere", result.faults_elsewhere},
                        {"notes", std::move(notes)}};
  // As ASCII, since JSON leaves some of a terminal's control characters unescaped otherwise.
  return json.dump(-1, ' ', true, ApiJson::error_handler_t::replace) + '\n';
}

ProgressBar::ProgressBar(Duration total)
    : total_(total), is_shown_(total != Duration() && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (is_shown_)
    std::fwrite(kWipeLine.data(), 1, kWipeLine.size(), stderr);  // NOLINT(cert-err33-c)
}

void ProgressBar::show(Duration elapsed, std::size_t faults) const {
  constexpr int kWidth = 30;
  if (!is_shown_) return;
  elapsed = std::min(elapsed, total_);
  const auto filled = static_cast<std::size_t>(kWidth * elapsed / total_);
  fmt::print(stderr, "{}[{:{}}] {} left, {} faulty", kWipeLine, std::string(filled, '#'), kWidth,
             format_duration(std::chrono::ceil<std::chrono::seconds>(total_ - elapsed)), faults);
}

}  // namespace ibfabric
