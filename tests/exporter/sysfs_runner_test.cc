#include "exporter/sysfs/sysfs_runner.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "tests/model/samples.h"
#include "tests/scratch_directory.h"

namespace ibfabric {
namespace {

using namespace std::chrono_literals;
using model::Samples;
using testing::HasSubstr;

// Counts how often a file, or a directory and its files, is opened.
class OpenCounter {
 public:
  // Closes are watched too, since the kernel merges equal events that follow each other.
  explicit OpenCounter(const std::filesystem::path& path) : fd_(inotify_init1(IN_NONBLOCK)) {
    EXPECT_GE(inotify_add_watch(fd_, path.c_str(), IN_OPEN | IN_CLOSE), 0);
  }
  OpenCounter(const OpenCounter&) = delete;
  OpenCounter& operator=(const OpenCounter&) = delete;
  ~OpenCounter() { close(fd_); }

  int take() const {
    int opens = 0;
    alignas(inotify_event) std::array<char, 4096> bytes{};
    for (ssize_t size = 0; (size = read(fd_, bytes.data(), bytes.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* event = reinterpret_cast<const inotify_event*>(&bytes[at]);
        opens += (event->mask & (IN_OPEN | IN_ISDIR)) == IN_OPEN ? 1 : 0;
        at += static_cast<ssize_t>(sizeof(inotify_event) + event->len);
      }
    }
    return opens;
  }

 private:
  int fd_;
};

class SysfsRunnerTest : public testing::Test {
 protected:
  std::filesystem::path put(const std::string& name, const std::string& text) {
    return root.write("class/infiniband/" + name, text + "\n");
  }
  Samples once() { return Samples(*runner.read_once().report); }
  Samples totals() { return Samples(*runner.read(1min).report); }

  ScratchDirectory root;
  SysfsRunner runner{{.root = root.path()}};
};

TEST_F(SysfsRunnerTest, GivesTheUsableRateOfEachKindOfLink) {
  const std::vector<std::tuple<std::string, std::string, std::optional<double>>> cases = {
      {"InfiniBand", "40 Gb/sec (4X QDR)", 4e9},     {"InfiniBand", "2.5 Gb/sec (1X)", 0.25e9},
      {"InfiniBand", "100 Gb/sec (2X HDR)", 12.5e9}, {"InfiniBand", "1600 Gb/sec (4X GDR)", 200e9},
      {"Ethernet", "40 Gb/sec (4X QDR)", 5e9},       {"Ethernet", "invalid", std::nullopt}};
  put("d/ports/1/state", "4: ACTIVE");
  for (const auto& [layer, text, rate] : cases) {
    put("d/ports/1/link_layer", layer);
    put("d/ports/1/rate", text);
    EXPECT_EQ(once().value("infiniband_host_port_rate_bytes_per_second"), rate) << text;
  }
  put("d/ports/1/rate", "10 Gb/sec (4X SDR)");
  put("d/ports/1/state", "1: DOWN");
  EXPECT_EQ(once().value("infiniband_host_port_rate_bytes_per_second"), std::nullopt);
  EXPECT_EQ(once().value("infiniband_host_port_up"), 0);
}

TEST_F(SysfsRunnerTest, PrefersWideFilesAndShowsStuckOnes) {
  const OpenCounter narrow(put("d/ports/1/counters/port_xmit_data", "4294967295"));
  put("d/ports/1/counters_ext/port_xmit_data_64", "5000000000");
  put("d/ports/1/counters_ext/port_unicast_rcv_packets", "7");
  put("d/ports/1/counters/link_downed", "255");
  const Samples samples = once();
  EXPECT_EQ(samples.value("infiniband_host_port_transmit_bytes_total"), 2e10);
  EXPECT_EQ(samples.value("infiniband_host_port_unicast_receive_packets_total"), 7);
  const std::string saturated = "infiniband_host_port_register_saturated";
  EXPECT_EQ(samples.find(saturated).size(), 1U);
  EXPECT_EQ(samples.value(saturated, {{"counter", "link_downed"}}), 1);
  EXPECT_EQ(narrow.take(), 0);
}

TEST_F(SysfsRunnerTest, LosesOnlyTheSampleOfABadFileAndKeepsItsTotal) {
  const std::string name = "infiniband_host_port_symbol_errors_total";
  put("d/ports/1/counters/link_downed", "1");
  put("d/ports/1/counters/port_rcv_errors/unreadable", "1");
  put("d/ports/2/state", "4: ACTIVE");
  put("d/ports/1/counters/symbol_error", "10");
  totals();
  int total = 0;
  for (const char* text : {"N/A (no PMA)", "", "-1", "12 apples", "18446744073709551616"}) {
    put("d/ports/1/counters/symbol_error", text);
    const Samples samples = totals();
    EXPECT_EQ(samples.value(name), std::nullopt) << text;
    EXPECT_EQ(samples.value("infiniband_host_port_receive_errors_total"), std::nullopt);
    EXPECT_EQ(samples.value("infiniband_host_port_link_downed_total"), 0);
    EXPECT_EQ(samples.value("infiniband_host_port_up", {{"port", "2"}}), 1);
    put("d/ports/1/counters/symbol_error", std::to_string(10 + ++total));
    EXPECT_EQ(totals().value(name), total);
  }
}

TEST_F(SysfsRunnerTest, NeverOpensTheClearControlOrAFilteredDevice) {
  put("mlx4_0/diag_counters/rq_num_oos", "3");
  const OpenCounter control(put("mlx4_0/diag_counters/clear_diag", "0"));
  const OpenCounter excluded(put("mlx4_1/fw_ver", "1").parent_path());
  const OpenCounter not_included(put("irdma0/fw_ver", "1").parent_path());
  const OpenCounter included(put("mlx4_0/fw_ver", "1").parent_path());
  runner.reconfigure({.root = root.path(), .include = {"mlx4_*"}, .exclude = {"*_1"}});
  EXPECT_EQ(once().value("infiniband_host_diag_events_total"), 3);
  EXPECT_EQ(included.take(), 1);
  EXPECT_EQ(control.take() + excluded.take() + not_included.take(), 0);
}

TEST_F(SysfsRunnerTest, BacksOffFromFailingFilesAndPortsUntilTheyRecover) {
  const std::vector<std::string> files = {"symbol_error", "link_downed", "port_rcv_errors",
                                          "VL15_dropped"};
  for (const std::string& file : files) put("d/ports/1/counters/" + file, "N/A (no PMA)");
  const OpenCounter port(root.path() / "class/infiniband/d/ports/1/counters");
  const OpenCounter bad(put("d/ports/2/counters/symbol_error", "N/A (no PMA)"));
  const OpenCounter good(put("d/ports/2/counters/link_downed", "0"));
  for (int round = 0; round < 100; ++round) totals();
  EXPECT_EQ(good.take(), 101);  // The first reading is confirmed.
  EXPECT_LE(bad.take(), 8);
  EXPECT_LE(port.take(), 4 + 7);

  for (const std::string& file : files) put("d/ports/1/counters/" + file, "1");
  put("d/ports/2/counters/symbol_error", "1");
  for (int round = 0; round < 32; ++round) totals();
  EXPECT_EQ(totals().find("infiniband_host_port_symbol_errors_total").size(), 2U);
}

TEST_F(SysfsRunnerTest, SaysOnceThatThereIsNoDevice) {
  const SysfsResult first = runner.read(1min);
  EXPECT_THAT(first.notice, HasSubstr("no RDMA device"));
  EXPECT_TRUE(first.status.success);
  EXPECT_EQ(runner.read(1min).notice, "");
  EXPECT_EQ(totals().value("infiniband_host_devices"), 0);
}

TEST_F(SysfsRunnerTest, ReadsOtherDevicesWhileOneBlocks) {
  const std::string name = "infiniband_host_hw_events_total";
  const std::filesystem::path blocking = put("a/hw_counters/x", "0");
  put("b/hw_counters/x", "0");
  totals();
  put("a/hw_counters/x", "5");
  totals();
  std::filesystem::remove(blocking);
  ASSERT_EQ(mkfifo(blocking.c_str(), 0600), 0);
  EXPECT_FALSE(runner.read(100ms).status.success);

  put("b/hw_counters/x", "9");
  totals();
  const Samples stalled = totals();
  EXPECT_EQ(stalled.value(name, {{"device", "b"}}), 9);
  EXPECT_EQ(stalled.value(name, {{"device", "a"}}), 5);
  EXPECT_EQ(stalled.value("infiniband_host_device_stalled", {{"device", "a"}}), 1);

  const int writer = open(blocking.c_str(), O_WRONLY);
  std::filesystem::remove(blocking);
  put("a/hw_counters/x", "6");
  close(writer);
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (totals().value(name, {{"device", "a"}}) != 6)
    ASSERT_LT(std::chrono::steady_clock::now(), deadline);
}

TEST_F(SysfsRunnerTest, StampsTrafficOnlyAndKeepsADeviceWithoutGuidAcrossARename) {
  put("efa_0/node_guid", "0000:0000:0000:0000");
  put("efa_0/device/uevent", "DRIVER=efa\nPCI_SLOT_NAME=0000:10:1b.0\nMODALIAS=pci");
  put("efa_0/ports/1/counters/port_rcv_data", "10");
  put("efa_0/ports/1/counters/symbol_error", "0");
  const std::string state = runner.read(1min).state;
  put("efa_0/ports/1/counters/port_rcv_data", "12");
  std::filesystem::rename(root.path() / "class/infiniband/efa_0",
                          root.path() / "class/infiniband/rdmap16s27");
  runner = SysfsRunner({.root = root.path()});
  runner.restore(state);
  const Samples samples = totals();
  const model::Sample bytes = samples.find("infiniband_host_port_receive_bytes_total").at(0);
  EXPECT_EQ(bytes.number(), 8);
  EXPECT_EQ(bytes.labels,
            (model::LabelValues{{"device", "rdmap16s27"}, {"port", "1"}, {"guid", ""}}));
  EXPECT_GT(bytes.read_time, 0);
  EXPECT_EQ(samples.find("infiniband_host_port_symbol_errors_total").at(0).read_time, 0);
}

}  // namespace
}  // namespace ibfabric
