#include "exporter/http/web_setting.h"

#include <fmt/format.h>

#include <algorithm>

#include "collectors/text/text_file.h"
#include "fabric/input_error.h"

namespace ibfabric {

std::string WebSetting::origin() const {
  return fmt::format("{}:{}: {}", file_->string(), node_->line, name_);
}

void WebSetting::fail(std::string_view problem) const {
  throw InputError(fmt::format("{} {}", origin(), problem));
}

const std::string& WebSetting::text() const {
  if (node_->kind != YamlNode::Kind::kScalar) fail("must be a single value");
  return node_->text;
}

bool WebSetting::flag() const {
  return choice<bool>({{"true", true}, {"false", false}, {"yes", true}, {"no", false}});
}

std::string WebSetting::file_content() const {
  const std::filesystem::path path = file_->parent_path() / text();
  try {
    return TextFile::read(path, 4 * kMebibyte).content();
  } catch (const InputError& error) {
    fail(fmt::format("cannot be used: {}", error.what()));
  }
}

std::vector<WebSetting> WebSetting::members(std::initializer_list<std::string_view> keys) const {
  auto members = children(YamlNode::Kind::kMap, "must hold indented lines of the form key: value");
  for (const WebSetting& member : members) {
    if (keys.size() != 0 && std::ranges::find(keys, member.key()) == keys.end()) {
      member.fail(fmt::format("is not a key of {}, which has {}", name_, listed(keys)));
    }
  }
  return members;
}

std::vector<WebSetting> WebSetting::items() const {
  return children(YamlNode::Kind::kList, "must be a list, as in [a, b]");
}

std::vector<WebSetting> WebSetting::children(YamlNode::Kind kind,
                                             std::string_view otherwise) const {
  if (node_->kind != kind && !is_blank()) fail(otherwise);
  std::vector<WebSetting> settings;
  settings.reserve(node_->children.size());
  for (const YamlNode& child : node_->children) {
    settings.emplace_back(*file_, child, child.key.empty() ? name_ : excerpt(child.key));
  }
  return settings;
}

}  // namespace ibfabric
