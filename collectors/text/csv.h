#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ibfabric {

using CsvRow = std::vector<std::string>;
enum class StrayQuotes : bool { kRefused, kKept };

// Visits every row, also the empty ones. Returns false at a quote that is refused or never closed.
bool read_csv(std::string_view text, char separator, StrayQuotes quotes,
              const std::function<void(const CsvRow&)>& visit);

// One line, in which a spreadsheet finds no formula.
std::string csv_line(std::span<const std::string> cells);

}  // namespace ibfabric
