#include "fabric/topology/host_pattern.h"

#include <regex>

#include "fabric/input_error.h"

namespace ibfabric {
namespace {

// std::regex recurses for each character, and a name map's names have no limit of their own.
constexpr std::size_t kLongestNameMatched = 256;

}  // namespace

struct HostPattern::Compiled {
  std::regex regex;
};

HostPattern::HostPattern(std::string_view pattern) : text_(pattern) {
  try {
    compiled_ = std::make_shared<Compiled>(Compiled{std::regex(text_)});
  } catch (const std::regex_error& error) {
    throw InputError(std::string("is no regular expression: ") + error.what());
  }
  if (compiled_->regex.mark_count() == 0)
    throw InputError("needs a group in parentheses, around the host");
}

std::string HostPattern::host_in(std::string_view name) const {
  std::match_results<std::string_view::const_iterator> match;
  if (name.size() > kLongestNameMatched ||
      !std::regex_search(name.begin(), name.end(), match, compiled_->regex))
    return {};
  return match[1];
}

}  // namespace ibfabric
