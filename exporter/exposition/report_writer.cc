#include "exporter/exposition/report_writer.h"

#include <fmt/format.h>
#include <utf8.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

namespace ibfabric {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{128} << 10;
constexpr std::size_t kBufferGrowth = std::size_t{32} << 10;
// Room enough for any number or timestamp.
constexpr std::size_t kLongestNumber = 32;
// For the four port labels, the value, the timestamp and punctuation.
constexpr std::size_t kFixedRoom = 128 + 2 * kLongestNumber;

constexpr auto kHexPairs = [] {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<std::array<char, 2>, 256> pairs{};
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kDigits[i / 16], kDigits[i % 16]};
  return pairs;
}();

// The put functions write at `out`, where the caller has made room, and return the new end.
inline char* put(char* out, std::string_view text) {
  std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

inline char* put_integer(char* out, std::uint64_t value) {
  return std::to_chars(out, out + kLongestNumber, value).ptr;
}

// As format_guid(), which would allocate.
inline char* put_guid(char* out, Guid guid) {
  out = put(out, "0x");
  for (int shift = 56; shift >= 0; shift -= 8) {
    out = put(out, {kHexPairs[(guid >> shift) & 0xFF].data(), 2});
  }
  return out;
}

char* put_escaped(char* out, std::string_view text, bool escape_quotes) {
  for (const char c : text) {
    if (c == '\\' || c == '\n' || (c == '"' && escape_quotes)) *out++ = '\\';
    *out++ = c == '\n' ? 'n' : c;
  }
  return out;
}

// Room enough for name="value" and a comma: an invalid byte grows into three.
constexpr std::size_t label_room(std::string_view name, std::string_view value) {
  return name.size() + 3 * value.size() + 4;
}

// name="value" and a comma, with the value's UTF-8 repaired and its specials escaped.
char* put_label(char* out, std::string_view name, std::string_view value) {
  out = std::ranges::copy(name, out).out;
  *out++ = '=';
  *out++ = '"';
  if (utf8::is_valid(value.begin(), value.end())) {
    out = put_escaped(out, value, true);
  } else {
    out = put_escaped(out, utf8::replace_invalid(value), true);
  }
  *out++ = '"';
  *out++ = ',';
  return out;
}

// The shortest text that reads back as the same number.
char* put_double(char* out, double value) {
  if (std::isnan(value)) return std::copy_n("NaN", 3, out);
  if (std::isinf(value)) return std::copy_n(value > 0 ? "+Inf" : "-Inf", 4, out);
  return fmt::format_to(out, "{}", value);
}

// The HELP and TYPE lines.
std::string family_header(Format format, const MetricSpec& spec) {
  std::string_view name = spec.name;
  std::string_view type = spec.type == MetricType::kCounter ? "counter" : "gauge";
  if (format == Format::kOpenMetrics && spec.type != MetricType::kGauge) {
    if (spec.type == MetricType::kInfo) type = "info";
    // OpenMetrics names the family without its samples' suffix, and insists on that suffix.
    const std::string_view suffix = spec.type == MetricType::kCounter ? "_total" : "_info";
    if (name.ends_with(suffix)) {
      name.remove_suffix(suffix.size());
    } else {
      type = "unknown";
    }
  }
  std::string help(2 * spec.help.size(), '\0');
  help.resize(put_escaped(help.data(), spec.help, format == Format::kOpenMetrics) - help.data());
  return fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

class TextSink final : public MetricSink {
 public:
  TextSink(const Variant& variant, const ExpositionOptions& options, const Output& output,
           UnixMillis now)
      : variant_(variant),
        options_(options),
        output_(output),
        oldest_(now - to_millis(kOldestStampedSample)) {}

  bool family(const MetricSpec& spec) override {
    const Profiles other_profile = variant_.compact ? Profiles::kFull : Profiles::kCompact;
    is_own_ = is_own_metric(spec);
    wanted_ = is_own_ || (spec.profiles != other_profile && !variant_.excluded.has(spec.collector));
    if (!wanted_) return false;
    name_ = spec.name;
    header_ = family_header(variant_.format, spec);
    return true;
  }

  void port_sample(const PortLabels& port, Labels labels, Value value,
                   UnixMillis read_time) override {
    if (!variant_.shard.holds_link(port.key, port.peer) || !keeps(read_time)) return;
    const std::array<Label, 2> names = {
        {{"node_name", port.name}, {"remote_node_name", port.peer_name}}};
    char* out = begin_sample(room_for(labels) + (options_.node_names ? room_for(names) : 0));
    out = put_guid(put(out, "guid=\""), port.key.guid);
    out = put_integer(put(out, "\",port=\""), port.key.port);
    out = put(out, "\",remote_guid=\"");
    if (port.peer.known()) out = put_guid(out, port.peer.guid);
    out = put(out, "\",remote_port=\"");
    if (port.peer.known()) out = put_integer(out, port.peer.port);
    out = put(out, "\",");
    if (options_.node_names) {
      for (const Label& name : names) {
        if (std::ranges::find(labels, name.name, &Label::name) != labels.end()) continue;
        out = put_label(out, name.name, name.value);
      }
    }
    end_sample(out, labels, value, read_time);
  }

  void node_sample(Guid guid, Labels labels, Value value) override {
    if (!variant_.shard.holds({guid, 0}) || !keeps(0)) return;
    char* out = put_guid(put(begin_sample(room_for(labels)), "guid=\""), guid);
    end_sample(put(out, "\","), labels, value, 0);
  }

  void sample(Labels labels, Value value, UnixMillis read_time) override {
    if ((variant_.shard.index != 0 && !is_own_) || !keeps(read_time)) return;
    end_sample(begin_sample(room_for(labels)), labels, value, read_time);
  }

  void flush() {
    if (used_ != 0) output_({buffer_.data(), used_});
    used_ = 0;
  }

 private:
  static std::size_t room_for(Labels labels) {
    std::size_t room = 0;
    for (const Label& label : labels) room += label_room(label.name, label.value);
    return room;
  }

  bool is_stamped(UnixMillis read_time) const { return options_.timestamps && read_time > 0; }
  bool keeps(UnixMillis read_time) const {
    return wanted_ && (!is_stamped(read_time) || read_time > oldest_);
  }

  char* begin_sample(std::size_t label_bytes) {
    const std::size_t needed = used_ + header_.size() + name_.size() + label_bytes + kFixedRoom;
    if (needed > buffer_.size()) buffer_.resize(needed + kBufferGrowth);
    char* out = buffer_.data() + used_;
    out = put(out, header_);
    header_.clear();
    return put(put(out, name_), "{");
  }

  void end_sample(char* out, Labels labels, const Value& value, UnixMillis read_time) {
    for (const Label& label : labels) out = put_label(out, label.name, label.value);
    if (*--out == ',') *out++ = '}';  // Otherwise there is no label, and the brace goes.
    *out++ = ' ';
    const auto* integer = std::get_if<std::uint64_t>(&value);
    out =
        integer != nullptr ? put_integer(out, *integer) : put_double(out, std::get<double>(value));
    if (is_stamped(read_time)) out = put(out, stamp(read_time));
    *out++ = '\n';
    used_ = static_cast<std::size_t>(out - buffer_.data());
    if (used_ >= kChunkBytes) flush();
  }

  // Milliseconds in the text format, seconds in OpenMetrics.
  std::string_view stamp(UnixMillis time) {
    const auto millis = static_cast<std::uint64_t>(time);
    char* out = put(stamp_.data(), " ");
    if (variant_.format == Format::kText) return {stamp_.data(), put_integer(out, millis)};
    char* point = put_integer(out, millis / 1000);
    out = put_integer(point, 1000 + millis % 1000);
    *point = '.';
    return {stamp_.data(), out};
  }

  const Variant variant_;
  const ExpositionOptions options_;
  const Output& output_;
  const UnixMillis oldest_;

  bool wanted_ = false;  // The current family, which the next three describe.
  bool is_own_ = false;
  std::string name_;
  std::string header_;  // Written with the first sample.

  std::string buffer_;
  std::size_t used_ = 0;
  std::array<char, 2 * kLongestNumber> stamp_{};
};

}  // namespace

void write_reports(std::span<const std::shared_ptr<const Report>> reports, const Variant& variant,
                   const ExpositionOptions& options, const Output& output, UnixMillis now) {
  TextSink sink(variant, options, output, now);
  for (const auto& report : reports) report->write(sink);
  sink.flush();
}

void write_families(std::span<const prometheus::MetricFamily> families, Format format,
                    const Output& output) {
  TextSink sink({.format = format}, {}, output, 0);
  for (const prometheus::MetricFamily& family : families) {
    const bool is_counter = family.type == prometheus::MetricType::Counter;
    sink.family({.name = family.name,
                 .type = is_counter ? MetricType::kCounter : MetricType::kGauge,
                 .help = family.help});
    for (const prometheus::ClientMetric& metric : family.metric) {
      std::vector<Label> labels;
      labels.reserve(metric.label.size());
      for (const auto& label : metric.label) labels.push_back({label.name, label.value});
      sink.sample(labels, is_counter ? metric.counter.value : metric.gauge.value, 0);
    }
  }
  sink.flush();
}

}  // namespace ibfabric
