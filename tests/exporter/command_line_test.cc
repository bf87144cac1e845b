#include "exporter/settings/command_line.h"

#include <gmock/gmock.h>

#include "collectors/subnet_manager/subnet_manager_collector.h"
#include "exporter/commands/command_output.h"
#include "exporter/commands/commands.h"
#include "exporter/settings/load.h"
#include "tests/input_errors.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

CommandLine parse(const Words& arguments) { return parse_command_line(arguments, all_commands()); }

Settings settings_from(const Words& arguments) { return load_settings(parse(arguments)); }

std::string refusal_of_flags(const Words& arguments) {
  return input_error_of([&] { settings_from(arguments); });
}

TEST(CommandLine, TheCommandMayStandAnywhere) {
  EXPECT_FALSE(parse({}).command);
  EXPECT_EQ(parse({"--collector.fec", "sl2vl"}).command.value().name, "sl2vl");
  for (const Words& arguments : std::vector<Words>{
           {"--mode", "host", "once", "--output=sl2vl"},
           {"--output", "sl2vl", "--no-collector.fec", "once", "--mode=host"},
           {"--fabric.device", "sl2vl", "--output=sl2vl", "--mode=host", "once"},
           {"once", "--mode", "host", "--fabric.device", "once", "--output", "sl2vl"},
       }) {
    const CommandLine line = parse(arguments);
    EXPECT_EQ(line.command.value().name, "once");
    EXPECT_EQ(line.value_of(kOutputFlag), "sl2vl");
    EXPECT_EQ(line.flags.at("mode"), Words{"host"});
  }
}

TEST(CommandLine, HelpAndVersionWorkAfterACommand) {
  EXPECT_THAT(parse({"once", "--help"}).text, HasSubstr("--output=FILE"));
  EXPECT_THAT(parse({"once", "--version"}).text, HasSubstr("revision"));
}

TEST(CommandLine, FlagsWinOverTheFile) {
  const ScratchDirectory scratch;
  const std::string file =
      scratch.write("e.yaml",
                    "sweep: {interval: 5s}\nmad: {retries: 7}\nfabric: {device: mlx5_1, port: 2}\n"
                    "web: {listen_address: ':1'}\ncollector: {fec: true}\n");
  const Settings settings = settings_from(
      {"--fabric.device=", "--sweep.interval=2s", "--sweep.interval", "1s", "--config.file", file,
       "--web.listen-address=:2", "--web.listen-address=[::1]:3", "--no-collector.fec"});
  EXPECT_EQ(settings.monitor.sweep_interval, 1s);
  EXPECT_EQ(settings.monitor.pipeline.retries, 7);
  EXPECT_EQ(settings.discovery.retries, 7);
  EXPECT_EQ(settings.access.device, "");
  EXPECT_EQ(settings.access.port, 2);
  EXPECT_EQ(settings.http.listen_addresses, (Words{":2", "[::1]:3"}));
  EXPECT_FALSE(settings.monitor.collectors.has(&kFecCollector));
}

TEST(CommandLine, SwitchesTakeEitherSpellingAndAValue) {
  const Settings settings = settings_from(
      {"--no-collector.port_counters", "--no-collector.subnet-manager", "--collector.lanes",
       "--metrics.timestamps=false", "--metrics.node-names=true"});
  EXPECT_FALSE(settings.monitor.collectors.has(&kPortCountersCollector));
  EXPECT_FALSE(settings.monitor.collectors.has(&kSubnetManagerCollector));
  EXPECT_TRUE(settings.monitor.collectors.has(&kLanesCollector));
  EXPECT_FALSE(settings.exposition.timestamps);
  EXPECT_TRUE(settings.exposition.node_names);
}

TEST(CommandLine, HelpShowsEverySetting) {
  const std::string help = parse({"--help"}).text;
  Settings defaults;
  for (const Setting& setting : settings_table(defaults))
    EXPECT_THAT(help, HasSubstr(setting.name));
  EXPECT_THAT(help, HasSubstr("Default: 200s"));
}

TEST(CommandLine, EachMistakeGetsItsCure) {
  const std::pair<Words, const char*> cases[] = {
      {{"--sweep.intervall=1s"}, "did you mean --sweep.interval?"},
      {{"--sweep.interval=soon"}, "--sweep.interval cannot be 'soon'; write a duration"},
      {{"--fabric.device", "--mode=host"}, "--fabric.device has no value"},
      {{"--sweep.interval"}, "--sweep.interval"},
      {{"--collector.fec", "false"}, "unexpected 'false'"},
      {{"once", "sl2vl"}, "unexpected 'sl2vl'"},
      {{"--output=f"}, "--output goes with check or once or sl2vl"},
      {{"check-config", "--output=f"}, "--output goes with"},
      {{"once", "once"}, "unexpected 'once'"},
      {{"once", "--sweep.intervall=1s"}, "did you mean --sweep.interval?"},
      {{"--sweep.interval=5m"}, "--no-metrics.timestamps"},
      {{"--collector.lanes", "--lanes.interval=10m"}, "with a lanes.interval over 4m"},
      {{"--web.telemetry-path=metrics"}, "such as /metrics"},
      {{"--mode=host", "--no-collector.sysfs"}, "turn that on"},
      {{"--state.directory="}, "name a directory"},
      {{"--path.sysfs=/no/such"}, "name where sysfs is mounted"},
      {{"--config.file=/no/such"}, "/no/such: cannot be read"},
      {{"--fabric.node-name-map=/no/such"}, "/no/such: cannot be read"},
      {{"--fabric.expected-topology=/no/such"}, "/no/such: cannot be read"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_THAT(refusal_of_flags(arguments), HasSubstr(message));
  }
}

TEST(MKey, ReachesChecksAndDiscoveryFromItsFile) {
  const ScratchDirectory scratch;
  const std::string file = scratch.write("key", "\xEF\xBB\xBF# Subnet A\r\n 0XFEED5EC2E7 \r\n");
  const Settings settings = settings_from({"--fabric.m-key-file", file});
  EXPECT_EQ(settings.monitor.pipeline.m_key, 0xFEED5EC2E7U);
  EXPECT_EQ(settings.discovery.m_key, 0xFEED5EC2E7U);
}

TEST(MKey, IsInNoMessageHoweverItIsMisplaced) {
  const ScratchDirectory scratch;
  for (const Words& arguments : std::vector<Words>{
           {"--fabric.m-key=0x5ec2e7"},
           {"--fabric.m-key", "0x5ec2e7"},
           {"--fabric.m-key-file=0x5ec2e7"},
           {"--config.file", scratch.write("a", "fabric: {m_key: 0x5ec2e7}")},
           {"--config.file", scratch.write("b", "fabric: {m_key_file: 0x5ec2e7}")},
           {"--fabric.m-key-file", scratch.write("c", "5ec2e7")},
           {"--fabric.m-key-file", scratch.write("d", "0x5ec2e7\n0x5ec2e7")},
       }) {
    const std::string message = refusal_of_flags(arguments);
    EXPECT_THAT(message, testing::ContainsRegex("m.key.file|M_Key"));
    EXPECT_THAT(message, Not(HasSubstr("5ec2e7")));
  }
}

TEST(Reload, NamesWhatChangedAndRefusesWhatNeedsARestart) {
  const Settings running = settings_from({});
  EXPECT_EQ(changes_on_reload(running, settings_from({"--sweep.interval=1s", "--collector.fec"})),
            (Words{"sweep.interval", "collector.fec"}));
  const Settings moved = settings_from({"--sweep.interval=1s", "--fabric.port=2", "--mode=host"});
  EXPECT_THAT(input_error_of([&] { changes_on_reload(running, moved); }),
              testing::StartsWith("mode, fabric.port cannot change"));
}

}  // namespace
}  // namespace ibfabric
