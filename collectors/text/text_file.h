#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ibfabric {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20;

struct TextLine {
  std::size_t number = 0;  // From 1.
  std::string_view text;   // Points into its TextFile.
};

// A file that people edit or capture. Every problem is an InputError that names the file.
class TextFile {
 public:
  // Pipes work too, and no more than `max_bytes` is ever taken in.
  static TextFile read(const std::string& path, std::size_t max_bytes);
  // `name` stands for the file in messages.
  TextFile(std::string name, std::string_view bytes);

  const std::string& name() const { return name_; }
  // With plain line ends, and without a terminal's escape sequences.
  const std::string& content() const { return content_; }
  // Every line as it is, without its end.
  std::vector<TextLine> lines() const;
  // Throws if it holds a NUL byte.
  void refuse_binary() const;

  // Throws "name:line: problem". The problem should end by saying how to fix it.
  [[noreturn]] void fail(std::size_t line, std::string_view problem) const;

 private:
  std::string name_;
  std::string content_;
};

// Without a byte-order mark, and with every kind of line end turned into \n.
std::string with_plain_line_ends(std::string text);

std::string_view trim(std::string_view text);

// Removes the first run of non-blank characters from `text`, and the blanks around it.
std::string_view take_word(std::string_view& text);

// Removes and returns what precedes the first `separator`, which goes too. Takes all if there is
// none.
std::string_view take_until(std::string_view& text, char separator);
std::string lower_case(std::string_view text);
// Valid UTF-8 with spaces for control characters: it stays one line and cannot steer a terminal.
std::string without_controls(std::string_view text);
// The same, with an apostrophe before whatever a spreadsheet would take for the start of a formula
// or of a quoted cell. Fit for tab-separated text as it is; CSV still needs its quotes around it.
std::string spreadsheet_text(std::string_view text);

// Digits and nothing else, within the range of T. Only a signed T takes a minus before them.
template <std::integral T>
std::optional<T> parse_number(std::string_view text, int base = 10) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Quoted for a message: shortened, and without control characters.
std::string excerpt(std::string_view text);

}  // namespace ibfabric
