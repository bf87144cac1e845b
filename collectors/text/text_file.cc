#include "collectors/text/text_file.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::string_view kBlanks = " \t\n\v\f\r";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The length of the escape sequence that starts `text`, by ECMA-48. None runs past its line.
std::size_t escape_length(std::string_view text) {
  const bool is_title = text.starts_with("\x1B]");
  const bool has_parameters = text.starts_with("\x1B[");
  for (std::size_t i = is_title || has_parameters ? 2 : 1; i < text.size(); ++i) {
    if (text[i] == '\n' || text[i] == '\x1B') return i;
    if (is_title ? text[i] == '\a' : text[i] >= (has_parameters ? '@' : '0')) return i + 1;
  }
  return text.size();
}

// Colours, window titles and the like, which `script` records.
std::string without_escapes(std::string_view rest) {
  std::string text;
  for (std::size_t start = 0; (start = rest.find('\x1B')) != std::string_view::npos;) {
    text += rest.substr(0, start);
    rest.remove_prefix(start + escape_length(rest.substr(start)));
    // Bash returns to the margin before a command's output, which starts no new line.
    if (text.ends_with('\n') && rest.starts_with('\r')) rest.remove_prefix(1);
  }
  return text.append(rest);
}

[[noreturn]] void fail_to_read(const std::string& path) {
  throw InputError(fmt::format("{}: cannot be read: {}; check the path and its permissions", path,
                               std::generic_category().message(errno)));
}

struct CloseStream {
  void operator()(std::FILE* stream) const { static_cast<void>(std::fclose(stream)); }
};

}  // namespace

TextFile TextFile::read(const std::string& path, std::size_t max_bytes) {
  const std::unique_ptr<std::FILE, CloseStream> stream(std::fopen(path.c_str(), "rbe"));
  if (!stream) fail_to_read(path);
  // The part of the buffer that stays untouched takes no memory.
  const auto bytes = std::make_unique_for_overwrite<char[]>(max_bytes + 1);  // NOLINT(*-c-arrays)
  const std::size_t size = std::fread(bytes.get(), 1, max_bytes + 1, stream.get());
  if (std::ferror(stream.get()) != 0) fail_to_read(path);
  if (size > max_bytes) {
    throw InputError(
        fmt::format("{}: is over the limit of {:g} MiB; check that it is the right file", path,
                    static_cast<double>(max_bytes) / kMebibyte));
  }
  return {path, {bytes.get(), size}};
}

TextFile::TextFile(std::string name, std::string_view bytes)
    : name_(std::move(name)), content_(with_plain_line_ends(without_escapes(bytes))) {}

std::vector<TextLine> TextFile::lines() const {
  std::vector<TextLine> lines;
  for (std::string_view rest = content_; !rest.empty();) {
    lines.push_back({lines.size() + 1, take_until(rest, '\n')});
  }
  return lines;
}

void TextFile::refuse_binary() const {
  const std::string_view above = std::string_view(content_).substr(0, content_.find('\0'));
  if (above.size() == content_.size()) return;
  fail(static_cast<std::size_t>(std::ranges::count(above, '\n')) + 1,
       "holds a NUL byte, as UTF-16 and binary files do; save it as UTF-8 text");
}

void TextFile::fail(std::size_t line, std::string_view problem) const {
  throw InputError(fmt::format("{}:{}: {}", name_, line, problem));
}

std::string with_plain_line_ends(std::string text) {
  std::size_t kept = 0;
  for (std::size_t i = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
       i < text.size(); ++i) {
    // A terminal capture of a CRLF file ends its lines with \r\r\n.
    if (text[i] == '\r' && (text[i + 1] == '\n' || text[i + 1] == '\r')) continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
  return text;
}

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(kBlanks));
  text = trim(text.substr(word.size()));
  return word;
}

std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string without_controls(std::string_view text) {
  std::u32string shown = utf8::utf8to32(utf8::replace_invalid(text));
  std::ranges::replace_if(
      shown,
      [](char32_t c) { return c < ' ' || (c >= 0x7F && c <= 0x9F) || c == 0x2028 || c == 0x2029; },
      U' ');
  return utf8::utf32to8(shown);
}

std::string spreadsheet_text(std::string_view text) {
  std::string cell;
  bool starts_cell = true;
  for (const char c : without_controls(text)) {
    if (starts_cell && std::string_view("=+-@\"").find(c) != std::string_view::npos) cell += '\'';
    cell += c;
    // An import may drop leading spaces, and split at commas and semicolons as well as at tabs.
    starts_cell = c == ',' || c == ';' || (starts_cell && c == ' ');
  }
  return cell;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return fmt::format("'{}{}'", without_controls(text.substr(0, kLongest)),
                     text.size() > kLongest ? "..." : "");
}

}  // namespace ibfabric
