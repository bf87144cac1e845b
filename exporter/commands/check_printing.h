#pragma once

#include "exporter/api/fault_list.h"
#include "exporter/commands/check_notes.h"

namespace ibfabric {

// The counts are of the part that was checked.
struct CheckResult {
  std::size_t switches = 0;
  std::size_t adapters = 0;
  std::size_t links = 0;
  Duration watched{};
  std::vector<FaultRow> faults;
  std::size_t faults_elsewhere = 0;
  std::vector<CheckNote> notes;
};

std::string check_table(const CheckResult& result);
std::string check_json(const CheckResult& result);

// Draws on standard error if that is a terminal, and wipes its line when it is destroyed.
class ProgressBar {
 public:
  explicit ProgressBar(Duration total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(Duration elapsed, std::size_t faults) const;

 private:
  Duration total_;
  bool is_shown_;
};

}  // namespace ibfabric
