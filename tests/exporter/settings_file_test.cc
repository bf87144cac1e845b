#include "exporter/settings/settings_file.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "exporter/settings/load.h"
#include "tests/input_errors.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Settings settings_in(const std::string& yaml) {
  Settings settings;
  apply_settings_file(TextFile("/etc/site/e.yaml", yaml), settings_table(settings));
  return settings;
}

std::string fault_in(const std::string& yaml) {
  return input_error_of([&] { settings_in(yaml); });
}

TEST(SettingsFile, EverydayFormsReadAlike) {
  for (const char* yaml : {
           "counters:\n  clear: never\n  clear_grace: 90s\n",
           "\uFEFFcounters:\r\n  clear: never\r\n  clear_grace: 90s\r\n",
           "counters:\n\tclear: never\n\tclear_grace:\t90s",
           "counters:\u00A0\n\u00A0 clear:\u00A0never\n  clear_grace: 90s\n",
           "# Ours\n---\ncounters: # why\n\n    clear: Never \n    clear-grace: '1m 30s'\n---\n",
           "counters.clear: never\ncounters.clear-grace: 1.5m\nfabric:\n#  port: 2\n",
           R"({"counters": {"clear": "never", "clear_grace": "1m30s"}})",
           "counters:\n  <<: {clear: always, clear_grace: 90s}\n  clear: never\n",
           "Last login: Mon\n[r@u ~]# cat\ncounters: {clear: never, clear_grace: 90s}\n[r@u ~]# ",
           "me@ufm:~$ cat e.yaml\n# Ours\ncounters: {clear: never, clear_grace: 90s}\n",
       }) {
    const Settings settings = settings_in(yaml);
    EXPECT_EQ(settings.monitor.clear, ClearMode::kNever) << yaml;
    EXPECT_EQ(settings.monitor.clear_grace, 90s) << yaml;
  }
}

TEST(SettingsFile, AnEmptyOneChangesNothing) {
  for (const char* yaml : {"", "\n# Nothing yet.\n", "---\n", "fabric:\n  device:\n"}) {
    EXPECT_EQ(changes_on_reload(Settings{}, settings_in(yaml)), Words{}) << yaml;
  }
}

TEST(SettingsFile, TakesListsHexAliasesAndPathsBesideTheFile) {
  const Settings settings = settings_in(
      "web: {listen_address: [':1', '[::1]:2']}\n"
      "sysfs: {device_include: mlx5_*}\n"
      "fabric: {p_key: 0X80AB, node_name_map: names, expected_topology: /srv/net}\n"
      "fec: {interval: &slow 10m}\n"
      "lanes: {interval: *slow}\n"
      "collector: {fec: Yes, subnet_manager: off}\n");
  EXPECT_EQ(settings.http.listen_addresses, (Words{":1", "[::1]:2"}));
  EXPECT_EQ(settings.sysfs.include, Words{"mlx5_*"});
  EXPECT_EQ(settings.access.p_key, 0x80AB);
  EXPECT_EQ(settings.node_name_map, "/etc/site/names");
  EXPECT_EQ(settings.expected_topology_file, "/srv/net");
  EXPECT_EQ(settings.monitor.interval_of(&kLanesCollector), 10min);
  EXPECT_TRUE(settings.monitor.collectors.has(&kFecCollector));
  EXPECT_FALSE(settings.monitor.collectors.has(&kSubnetManagerCollector));
}

TEST(SettingsFile, EachMistakeGetsItsLineAndCure) {
  const std::pair<const char*, const char*> cases[] = {
      {"sweep:\n  intervall: 5s\n",
       ":2: unknown key 'sweep.intervall'; did you mean sweep.interval"},
      {"counters:\nclear: never\n", ":2: unknown key 'clear'; did you mean counters.clear"},
      {"mad:\n  colour: red\n",
       ":2: unknown key 'mad.colour'; the keys at this level are window, "},
      {"sweep:\n  interval: 15\n", ":2: sweep.interval cannot be '15'; write a duration from 10ms"},
      {"sweep: 15s\n", ":1: sweep is a section; below it, indent 'key: value' for any of interval"},
      {"\nmad: {window: 512}\n", ":2: mad.window cannot be '512'; write a whole number from 2 to"},
      {"counters: {extra_mads_per_second: 99}\n", "write a whole number from 100 to"},
      {"fabric: {p_key: 8001}\n", ":1: fabric.p_key cannot be '8001'; write hex with its 0x"},
      {"mode: switch\n", ":1: mode cannot be 'switch'; write one of fabric, host"},
      {"mode: [host]\n", ":1: mode takes a single fabric|host"},
      {"collector: {fec: maybe}\n", "write true or false"},
      {"counters:\n  clear:\n", ":2: counters.clear has no value"},
      {"log: {level: warn}\nlog: {format: json}\n", ":2: 'log' is already on line 1"},
      {"log: {level: warn}\nlog.level: info\n", ":2: log.level is already set on line 1"},
      {"mode: host\n---\nmode: fabric\n", ":3: a second document"},
      {"mode:host\n", ":1: expected 'key: value', with a space"},
      {"mode=host\nlog:\n  level: warn\n", ":2: is not YAML"},
      {"$ cat e.yaml\nmode host\nlog:\n  level: warn\n", ":3: is not YAML"},
      {"log:\n\tlevel: warn\n  format: json\n", "do not mix tabs with spaces"},
      {"a: &a [*a]\n", "an alias refers to itself"},
  };
  for (const auto& [yaml, message] : cases) {
    EXPECT_THAT(fault_in(yaml),
                testing::AllOf(testing::StartsWith("/etc/site/e.yaml:"), HasSubstr(message)));
  }
}

TEST(SettingsFile, RefusesWhatWouldExhaustMemory) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    laughs += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(fault_in(laughs), HasSubstr("over the limit of 10000 values"));
  EXPECT_THAT(fault_in("a: &a " + std::string(500'000, 'x') + "\nb: [*a, *a, *a, *a, *a]\n"),
              HasSubstr("over the limit"));
  EXPECT_THAT(fault_in("a: " + std::string(17, '[') + std::string(17, ']')),
              HasSubstr("deeper than 16 levels"));
  EXPECT_THAT(fault_in(std::string(100'000, '[')), HasSubstr("brackets"));
  EXPECT_THAT(fault_in(","), HasSubstr("e.yaml:1: "));  // yaml-cpp finds documents here for ever.
}

TEST(Durations, NeedTheirUnits) {
  EXPECT_EQ(parse_duration("1w2d3h4m5s6ms"), 9 * 24h + 3h + 4min + 5s + 6ms);
  EXPECT_EQ(parse_duration("0.25s"), 250ms);
  EXPECT_EQ(parse_duration("0"), 0s);
  for (const char* text : {"", "15", "s", "-1s", "1s1m", "1s1s", "1M", "1,5s", "1e3s", "5min",
                           "nans", "infs", "99999999999999999999d"}) {
    EXPECT_EQ(parse_duration(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace ibfabric
