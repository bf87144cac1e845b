#include "exporter/settings/yaml_file.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <sstream>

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

// Builds the tree from the parser's events, so that it can stop as soon as a limit is passed.
class YamlBuilder final : public YAML::EventHandler {
 public:
  explicit YamlBuilder(const TextFile& file) : file_(file) {}

  YamlNode take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override { spend(line_of(mark), 0); }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({.line = line_of(mark)}, anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add({.kind = YamlNode::Kind::kScalar, .line = line_of(mark), .text = value}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) fail(line_of(mark), "an alias refers to itself; write it out");
    spend_on_copy(target->second, line_of(mark), open_.size());
    YamlNode copy = target->second;
    copy.line = line_of(mark);
    add(std::move(copy), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open({.kind = YamlNode::Kind::kList, .line = line_of(mark)}, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open({.kind = YamlNode::Kind::kMap, .line = line_of(mark)}, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct OpenNode {
    YamlNode node;  // A map's keys and values alternate until it is closed.
    YAML::anchor_t anchor;
  };

  static int line_of(const YAML::Mark& mark) { return mark.line + 1; }
  [[noreturn]] void fail(int line, std::string_view problem) const {
    file_.fail(static_cast<std::size_t>(line), problem);
  }

  void check_depth(int line, std::size_t depth) const {
    if (depth <= kDeepestYaml) return;
    fail(line, fmt::format("nests deeper than {} levels; check the indentation", kDeepestYaml));
  }

  void spend(int line, std::size_t bytes) {
    bytes_ += bytes;
    if (++values_ <= kMostYamlValues && bytes_ <= 2 * kLargestYamlFile) return;
    fail(line, fmt::format("with its aliases written out, the file is over the limit of {} values "
                           "or {} MiB; check that it is the right file",
                           kMostYamlValues, 2 * kLargestYamlFile / kMebibyte));
  }

  void spend_on_copy(const YamlNode& node, int line, std::size_t depth) {
    check_depth(line, depth);
    for (const YamlNode& child : node.children) {
      spend(line, child.key.size() + child.text.size());
      spend_on_copy(child, line, depth + 1);
    }
  }

  void open(YamlNode node, YAML::anchor_t anchor) {
    check_depth(node.line, open_.size() + 1);
    open_.push_back({std::move(node), anchor});
  }

  void close() {
    auto [node, anchor] = std::move(open_.back());
    open_.pop_back();
    if (node.kind == YamlNode::Kind::kMap) node.children = members_of(std::move(node.children));
    add(std::move(node), anchor);
  }

  std::vector<YamlNode> members_of(std::vector<YamlNode> keys_and_values) const {
    std::vector<YamlNode> members;
    std::vector<YamlNode> merged;
    std::map<std::string, int> first_lines;
    for (std::size_t i = 0; i + 1 < keys_and_values.size(); i += 2) {
      const YamlNode& key = keys_and_values[i];
      YamlNode& value = keys_and_values[i + 1];
      if (key.kind != YamlNode::Kind::kScalar)
        fail(key.line, "a key is missing; write 'key: value'");
      if (const auto [first, is_new] = first_lines.emplace(key.text, key.line); !is_new) {
        fail(key.line, fmt::format("{} is already on line {}; keep one of them, or join the two",
                                   excerpt(key.text), first->second));
      }
      if (key.text == kMergeKey && value.kind == YamlNode::Kind::kMap) {
        merged = std::move(value.children);
        continue;
      }
      value.key = key.text;
      value.line = key.line;
      members.push_back(std::move(value));
    }
    for (YamlNode& member : merged) {
      if (!first_lines.contains(member.key)) members.push_back(std::move(member));
    }
    return members;
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    spend(node.line, node.text.size());
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (!open_.empty()) {
      open_.back().node.children.push_back(std::move(node));
    } else if (node.kind != YamlNode::Kind::kNull) {
      if (node.kind != YamlNode::Kind::kMap) {
        fail(node.line, "expected 'key: value', with a space after the colon");
      }
      if (!root_.children.empty()) fail(node.line, "a second document starts here; join the two");
      root_ = std::move(node);
    }
  }

  const TextFile& file_;
  YamlNode root_{.kind = YamlNode::Kind::kMap, .line = 1};
  std::vector<OpenNode> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
  std::size_t values_ = 0;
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

YamlNode parse_yaml(const TextFile& file) {
  file.refuse_binary();
  refuse_bracket_flood(file);
  std::istringstream input(as_plain_yaml(file));
  YamlBuilder builder(file);
  try {
    YAML::Parser parser(input);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const bool has_tabs = file.content().find("\n\t") != std::string::npos;
    file.fail(static_cast<std::size_t>(error.mark.line) + 1,
              fmt::format("is not YAML ({}); check the indentation, colons and quotes here and on "
                          "the line above{}",
                          error.msg, has_tabs ? ", and do not mix tabs with spaces" : ""));
  }
  return builder.take();
}

YamlNode read_yaml_file(const std::string& path) {
  return parse_yaml(TextFile::read(path, kLargestYamlFile));
}

}  // namespace ibfabric
