#include "collectors/text/hostlist.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <iterator>

#include "collectors/text/text_file.h"
#include "fabric/input_error.h"

namespace ibfabric {
namespace {

constexpr std::size_t kMostHosts = 65'536;
constexpr std::size_t kLongestHostName = 255;
constexpr std::string_view kHostSeparators = ", \t\r\n";

class HostlistReader {
 public:
  explicit HostlistReader(std::string_view list) : list_(list), rest_(list) {}

  std::vector<std::string> read() {
    std::vector<std::string> hosts;
    while (!rest_.empty()) {
      if (at_separator()) {
        rest_.remove_prefix(1);
      } else {
        std::ranges::move(read_names(kMostHosts - hosts.size()), std::back_inserter(hosts));
      }
    }
    if (hosts.empty()) fail("names no host");
    return hosts;
  }

 private:
  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError(fmt::format("the hostlist {} {}; write one like gpu[01-04,07],login1",
                                 excerpt(list_), problem));
  }

  void require_room(std::uint64_t names, std::size_t room) const {
    if (names > room) fail(fmt::format("has more than {} names", kMostHosts));
  }

  void require_short(std::size_t length) const {
    if (length > kLongestHostName)
      fail(fmt::format("has a name of more than {} bytes", kLongestHostName));
  }

  bool at_separator() const { return kHostSeparators.find(rest_[0]) != std::string_view::npos; }

  // Up to the next separator outside brackets.
  std::vector<std::string> read_names(std::size_t room) {
    require_room(1, room);
    std::vector<std::string> names = {""};
    while (!rest_.empty() && !at_separator()) {
      const std::vector<std::string> endings =
          rest_[0] == '[' ? read_numbers(room / names.size()) : std::vector{read_text()};
      std::vector<std::string> longer;
      for (const std::string& name : names) {
        for (const std::string& ending : endings) {
          require_short(name.size() + ending.size());
          longer.push_back(name + ending);
        }
      }
      names = std::move(longer);
    }
    return names;
  }

  std::string read_text() {
    const std::string_view text = rest_.substr(0, rest_.find_first_of("[], \t\r\n"));
    if (text.empty()) fail("has a ] with no [");
    rest_.remove_prefix(text.size());
    return std::string(text);
  }

  // "[08-10,12]". A range's first number sets the width of the rest.
  std::vector<std::string> read_numbers(std::size_t room) {
    if (rest_.find(']') == std::string_view::npos) fail("has a [ with no ]");
    std::vector<std::string> numbers;
    while (rest_[0] != ']') {
      const std::string_view range = rest_.substr(1, rest_.find_first_of(",]", 1) - 1);
      rest_.remove_prefix(range.size() + 1);
      const std::string_view low = range.substr(0, range.find('-'));
      const auto first = parse_number<std::uint32_t>(low);
      const auto last =
          low == range ? first : parse_number<std::uint32_t>(range.substr(low.size() + 1));
      if (!first || !last || *last < *first)
        fail(fmt::format("has {} where a number or a rising range belongs", excerpt(range)));
      require_short(low.size());
      require_room(std::uint64_t{*last} - *first + 1, room - numbers.size());
      for (std::uint64_t number = *first; number <= *last; ++number)
        numbers.push_back(fmt::format("{:0{}}", number, low.size()));
    }
    rest_.remove_prefix(1);
    return numbers;
  }

  std::string_view list_;
  std::string_view rest_;
};

}  // namespace

std::vector<std::string> expand_hostlist(std::string_view list) {
  return HostlistReader(list).read();
}

}  // namespace ibfabric
