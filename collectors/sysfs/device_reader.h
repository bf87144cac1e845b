#pragma once

#include <map>
#include <string>
#include <vector>

#include "collectors/sysfs/device_reading.h"
#include "collectors/sysfs/sysfs_folder.h"
#include "collectors/sysfs/sysfs_options.h"

namespace ibfabric {

// The directory that holds one directory for each device.
std::string device_class_path(const SysfsOptions& options);

// The devices that pass the filters. This touches no driver, so it does not block.
FolderListing list_devices(const SysfsOptions& options);
// Whether the device passes the filters.
bool is_selected(const SysfsOptions& options, const std::string& name);

// Reads one device, for as long as its driver takes. It only ever opens files for reading.
class DeviceReader {
 public:
  DeviceReader(const std::string& class_path, const std::string& name);

  DeviceReading read();

 private:
  // The counter directories of a port, or of the whole device.
  struct Scope {
    std::string port;
    SysfsFolder attributes;
    std::map<std::string, SysfsFolder> folders;
    std::string state;

    SysfsFolder& folder(const std::string& name);
    void read(CounterFolder kind, const std::string& folder_name,
              const std::vector<std::string>& names, std::vector<FileReading>& files);
    std::vector<std::string> counter_names(const std::string& folder_name);
  };

  void read_identity();
  void read_port(const std::string& number, DeviceReading& reading);

  Scope device_;
  std::map<std::string, Scope> ports_;
  // Kept from read to read: a label that came and went would split every series.
  DeviceReading identity_;
  bool is_omni_path_;
};

}  // namespace ibfabric
