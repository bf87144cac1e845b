#include "tests/fuzz/rig.h"

#include <utf8/core.h>

#include <set>
#include <stdexcept>

#include "collectors/sl2vl/sl2vl_collector.h"
#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "exporter/exposition/report_writer.h"
#include "tests/model/counter_ids.h"
#include "tests/scratch_directory.h"

namespace ibfabric::fuzz {
namespace {

const ScratchDirectory& scratch() {
  static const ScratchDirectory directory;
  return directory;
}

void require_no_fall(const FabricSnapshot& before, const FabricSnapshot& after) {
  for (const PortRow& row : after.ports) {
    const PortRow* earlier = before.find(row.key());
    for (CounterId id = 0; earlier != nullptr && id < counter_table().size(); ++id) {
      const std::optional<std::uint64_t> total = after.total(row, id);
      require(!total || total >= before.total(*earlier, id), "no total falls");
    }
  }
}

}  // namespace

void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

bool is_accepted(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

void require_sound_exposition(const std::shared_ptr<const Report>& report) {
  std::string text;
  write_reports(std::span(&report, 1), {}, {.timestamps = false},
                [&](std::string_view chunk) { text += chunk; });
  require(utf8::is_valid(text.begin(), text.end()), "the exposition is UTF-8");
  std::set<std::string_view> series;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with("# ")) continue;
    require(line.starts_with("infiniband_") || line.starts_with("ibfabric_"), "a line is a sample");
    require(series.insert(line.substr(0, line.rfind(' '))).second, "no series is repeated");
  }
}

const std::filesystem::path& scratch_folder() { return scratch().path(); }

void write_scratch_file(const std::filesystem::path& name, std::string_view bytes) {
  const std::filesystem::path path = scratch().write(name, bytes);
  std::filesystem::permissions(
      path, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
}

Rig::Rig() {
  fabric.set_rate(tree.hosts[1], model::kReceiveErrors, 20'000);
  fabric.set_rate({tree.leaves[1], 1}, model::kTransmitDiscards, 10);
  fabric.set_rate({tree.leaves[1], 1}, model::kTransmitWords, 1e9);
  exporter.options.sweep_interval = std::chrono::seconds(2);
  exporter.options.clear = ClearMode::kAlways;
  exporter.options.collectors.set(&kFecCollector);
  exporter.options.collectors.set(&kLanesCollector);
  exporter.options.collectors.set(&kSl2vlCollector);
  exporter.options.collectors.set(&kSubnetManagerCollector);
  exporter.on_result = [this](const SweepResult& result) {
    if (latest.snapshot) require_no_fall(*latest.snapshot, *result.snapshot);
    latest = result;
  };
}

void Rig::sweep_soundly(int count) {
  exporter.sweep(count);
  for (const auto& report : latest.reports) require_sound_exposition(report);
  exporter.kill();
  exporter.monitor();
}

}  // namespace ibfabric::fuzz
