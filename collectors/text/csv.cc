#include "collectors/text/csv.h"

#include <csv.h>

#include <memory>

#include "collectors/text/text_file.h"

namespace ibfabric {

bool read_csv(std::string_view text, char separator, StrayQuotes quotes,
              const std::function<void(const CsvRow&)>& visit) {
  csv_parser parser{};
  csv_init(&parser,
           CSV_REPALL_NL | (quotes == StrayQuotes::kRefused ? CSV_STRICT | CSV_STRICT_FINI : 0));
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  csv_set_blk_size(&parser, kMebibyte);

  // The last row is the one being read. `visit` may throw, so the library does not call it.
  using Rows = std::vector<CsvRow>;
  Rows rows(1);
  const auto add_cell = [](void* cell, std::size_t size, void* all) {
    static_cast<Rows*>(all)->back().emplace_back(static_cast<const char*>(cell), size);
  };
  const auto end_row = [](int /*line_end*/, void* all) { static_cast<Rows*>(all)->emplace_back(); };
  const auto visit_whole_rows = [&] {
    for (const CsvRow& row : std::span(rows).first(rows.size() - 1)) visit(row);
    rows.erase(rows.begin(), rows.end() - 1);
  };
  constexpr std::size_t kPiece = 4096;
  bool is_sound = true;
  for (std::size_t start = 0; is_sound && start < text.size(); start += kPiece) {
    const std::string_view piece = text.substr(start, kPiece);
    is_sound =
        csv_parse(&parser, piece.data(), piece.size(), add_cell, end_row, &rows) == piece.size();
    visit_whole_rows();
  }
  is_sound = is_sound && csv_fini(&parser, add_cell, end_row, &rows) == 0;
  visit_whole_rows();
  return is_sound;
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    const std::string text = spreadsheet_text(cell);
    std::string quoted(2 * text.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
    line += (line.empty() ? "" : ",") + quoted;
  }
  return line + "\r\n";
}

}  // namespace ibfabric
