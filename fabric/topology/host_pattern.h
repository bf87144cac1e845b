#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace ibfabric {

// Finds the machine in an adapter's name. Cheap to copy.
class HostPattern {
 public:
  // The first word of "gpu02 mlx5_4" or "gpu02 HCA-1", or a name of one word. Factory descriptions
  // have other words after the first.
  static constexpr std::string_view kDefault =
      R"(^(?!localhost\b|mlx\d_)([\w.-]+)( +(HCA-\d+|[a-z]+\d*_\w+|ib\w+))? *$)";

  // A regular expression whose first group is the host. Throws InputError.
  explicit HostPattern(std::string_view pattern = kDefault);

  const std::string& text() const { return text_; }
  // Empty if it does not match.
  std::string host_in(std::string_view name) const;

 private:
  struct Compiled;

  std::string text_;
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace ibfabric
