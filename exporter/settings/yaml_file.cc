#include "exporter/settings/yaml_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::size_t kDeepestYaml = 16;
constexpr std::size_t kMostYamlValues = 10'000;
constexpr std::size_t kMostYamlBrackets = 2 * kMostYamlValues;
constexpr std::string_view kMergeKey = "<<";

// "$ cat file", "me@host:~$ cat file" or "[root@host ~]# cat file".
bool is_prompt(std::string_view line) {
  if (line.starts_with('[')) {
    line.remove_prefix(std::min(line.find(']'), line.size()));
  } else if (line.starts_with('#') || line.starts_with(' ') || line.starts_with('\t')) {
    return false;
  }
  const std::string_view word = take_word(line);
  return word.ends_with('$') || word.ends_with('#');
}

bool starts_content(std::string_view line) {
  const std::string_view word = take_word(line);
  return !word.starts_with('#') && (word.ends_with(':') || word.starts_with('{') || word == "---");
}

// Text pasted from a web page has them in place of spaces.
std::string without_no_break_spaces(std::string_view line) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  std::string plain;
  while (!line.empty()) {
    const bool found = line.starts_with(kNoBreakSpace);
    plain += found ? ' ' : line.front();
    line.remove_prefix(found ? kNoBreakSpace.size() : 1);
  }
  return plain;
}

// Drops what a captured terminal shows around the file, and turns indentation by tabs, which
// YAML forbids, into the spaces that an editor shows. Every line keeps its number.
std::string as_plain_yaml(const TextFile& file) {
  constexpr std::size_t kTabStop = 8;
  std::vector<TextLine> lines = file.lines();
  const auto content = std::ranges::find_if(lines, starts_content, &TextLine::text);
  const auto prompt = std::find_if(std::make_reverse_iterator(content), lines.rend(),
                                   [](TextLine line) { return is_prompt(line.text); });
  if (content != lines.end() && prompt != lines.rend()) {
    std::fill(prompt, lines.rend(), TextLine{});
    const auto last_key =
        std::ranges::find_if(lines.rbegin(), lines.rend(), starts_content, &TextLine::text);
    lines.erase(std::ranges::find_if(last_key.base(), lines.end(), is_prompt, &TextLine::text),
                lines.end());
  }

  std::string yaml;
  for (auto [number, text] : lines) {
    std::size_t indent = 0;
    for (; text.starts_with(' ') || text.starts_with('\t'); text.remove_prefix(1)) {
      indent += text.front() == ' ' ? 1 : kTabStop - indent % kTabStop;
    }
    yaml.append(indent, ' ').append(without_no_break_spaces(text)).push_back('\n');
  }
  return yaml;
}

std::size_t line_of(const YAML::Mark& mark) { return static_cast<std::size_t>(mark.line) + 1; }

// Measures the file before yaml-cpp builds its nodes, which it would do without limit: a stray
// comma alone gives it documents for ever.
class YamlLimits final : public YAML::EventHandler {
 public:
  explicit YamlLimits(const TextFile& file) : file_(file) {}

  // Follows aliases, which the parser's events do not.
  void check_expansion(const YAML::Node& node, std::size_t depth) {
    count(node.Mark(), expanded_values_, node.Scalar().size());
    if (depth > kDeepestYaml && (node.IsMap() || node.IsSequence())) {
      file_.fail(line_of(node.Mark()),
                 fmt::format("nests deeper than {} levels, or an alias refers to itself; check the "
                             "indentation",
                             kDeepestYaml));
    }
    for (const auto& child : node) {
      if (node.IsMap()) check_expansion(child.first, depth + 1);
      check_expansion(node.IsMap() ? child.second : child, depth + 1);
    }
  }

 private:
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  // NOLINTBEGIN(readability-named-parameter)
  void OnDocumentStart(Mark mark) override { count(mark, events_); }
  void OnNull(Mark mark, Anchor) override { count(mark, events_); }
  void OnAlias(Mark mark, Anchor) override { count(mark, events_); }
  void OnScalar(Mark mark, Text, Anchor, Text) override { count(mark, events_); }
  void OnSequenceStart(Mark mark, Text, Anchor, Style) override { count(mark, events_); }
  void OnMapStart(Mark mark, Text, Anchor, Style) override { count(mark, events_); }
  // NOLINTEND(readability-named-parameter)
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
  void OnDocumentEnd() override {}

  void count(Mark mark, std::size_t& values, std::size_t bytes = 0) {
    bytes_ += bytes;
    if (++values <= kMostYamlValues && bytes_ <= 2 * kLargestYamlFile) return;
    file_.fail(line_of(mark),
               fmt::format("with its aliases written out, the file is over the limit of {} values "
                           "or {} MiB; check that it is the right file",
                           kMostYamlValues, 2 * kLargestYamlFile / kMebibyte));
  }

  const TextFile& file_;
  std::size_t events_ = 0;
  std::size_t expanded_values_ = 0;
  std::size_t bytes_ = 0;
};

// yaml-cpp scans a whole run of opening brackets, at some 250 bytes each, before its first event.
void refuse_bracket_flood(const TextFile& file) {
  std::size_t brackets = 0;
  for (const auto& [number, text] : file.lines()) {
    brackets += static_cast<std::size_t>(
        std::ranges::count_if(text, [](char c) { return c == '[' || c == '{'; }));
    if (brackets > kMostYamlBrackets) {
      file.fail(number, fmt::format("over {} brackets; check that it is the right file",
                                    kMostYamlBrackets));
    }
  }
}

}  // namespace

void YamlValue::fail(std::string_view problem) const {
  throw InputError(fmt::format("{} {}", origin(), problem));
}

const std::string& YamlValue::text() const {
  if (!node.IsScalar()) fail("must be a single value");
  return node.Scalar();
}

std::vector<YamlValue> YamlValue::members(std::initializer_list<std::string_view> keys) const {
  if (!node.IsMap() && !is_blank()) fail("must hold indented lines of the form key: value");
  std::vector<YamlValue> members;
  std::vector<YamlValue> merged;
  std::map<std::string, std::size_t> lines;
  for (const auto& entry : node) {
    const std::string& name = entry.first.Scalar();
    const YamlValue member{entry.second, file, line_of(entry.first.Mark()), name, excerpt(name)};
    if (!entry.first.IsScalar()) member.fail("is no key; write 'key: value'");
    if (const auto [first, is_new] = lines.emplace(name, member.line); !is_new) {
      member.fail(
          fmt::format("is already on line {}; keep one of them, or join the two", first->second));
    }
    if (name == kMergeKey && member.node.IsMap()) {
      merged = member.members(keys);
    } else if (keys.size() == 0 || std::ranges::count(keys, name) != 0) {
      members.push_back(member);
    } else {
      member.fail(fmt::format("is not a key of {}, which has {}", label, fmt::join(keys, ", ")));
    }
  }
  for (const YamlValue& member : merged) {
    if (!lines.contains(member.key)) members.push_back(member);
  }
  return members;
}

std::vector<YamlValue> YamlValue::items() const {
  if (!node.IsSequence() && !is_blank()) fail("must be a list, as in [a, b]");
  std::vector<YamlValue> items;
  for (const YAML::Node& item : node)
    items.push_back({item, file, line_of(item.Mark()), key, label});
  return items;
}

YamlValue parse_yaml(const TextFile& file) {
  file.refuse_binary();
  refuse_bracket_flood(file);
  std::istringstream input(as_plain_yaml(file));
  YamlLimits limits(file);
  std::vector<YAML::Node> documents;
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(limits)) {
    }
    documents = YAML::LoadAll(input.str());
  } catch (const YAML::Exception& error) {
    const bool has_tabs = file.content().find("\n\t") != std::string::npos;
    file.fail(line_of(error.mark),
              fmt::format("is not YAML ({}); check the indentation, colons and quotes here and on "
                          "the line above{}",
                          error.msg, has_tabs ? ", and do not mix tabs with spaces" : ""));
  }
  const YAML::Node* root = nullptr;
  for (const YAML::Node& document : documents) {
    if (document.IsNull()) continue;
    const std::size_t line = line_of(document.Mark());
    if (!document.IsMap()) file.fail(line, "expected 'key: value', with a space after the colon");
    if (root != nullptr && root->size() != 0)
      file.fail(line, "a second document starts here; join the two");
    limits.check_expansion(document, 1);
    root = &document;
  }
  if (root == nullptr) return {.file = file.name()};
  return {*root, file.name(), line_of(root->Mark())};
}

}  // namespace ibfabric
