#include "driver/vfio/host.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace skerry::vfio {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFunctions = "/sys/bus/pci/devices/";

std::vector<std::string> NamesIn(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

std::uint16_t IdIn(const fs::path& file) {
  std::uint16_t id = 0;
  std::ifstream(file) >> std::hex >> id;
  return id;
}

// Empty if there is no such link.
std::string TargetOf(const fs::path& link) {
  std::error_code ignored;
  return fs::read_symlink(link, ignored).filename();
}

// With enable_unsafe_noiommu_mode, VFIO makes up a group for a function that has no IOMMU.
std::string GroupOf(const fs::path& function) {
  std::string name;
  std::ifstream(function / "iommu_group/name") >> name;
  return name == "vfio-noiommu" ? "" : TargetOf(function / "iommu_group");
}

// Such a driver does no DMA of its own, so VFIO lets it stay in the group.
bool IsHarmless(const std::string& driver) {
  return driver.empty() || driver == "vfio-pci" || driver == "pci-stub" || driver == "pcieport";
}

std::string BindCommands(const FunctionInfo& function) {
  const std::string folder = kFunctions + function.address;
  const std::string echo = "echo " + function.address + " | sudo tee ";
  return "sudo modprobe vfio-pci; echo vfio-pci | sudo tee " + folder + "/driver_override; " +
         (function.driver.empty() ? "" : echo + folder + "/driver/unbind; ") + echo +
         "/sys/bus/pci/drivers_probe";
}

bool MayLockAnything() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[0].effective & (1U << CAP_IPC_LOCK)) != 0;
}

}  // namespace

std::vector<FunctionInfo> Host::Functions() const {
  std::vector<FunctionInfo> functions;
  for (const std::string& address : NamesIn(root_ + kFunctions)) {
    if (auto function = Find(address)) {
      functions.push_back(*std::move(function));
    }
  }
  return functions;
}

Result<FunctionInfo> Host::Find(const std::string& address) const {
  const fs::path folder = root_ + kFunctions + address;
  if (access(folder.c_str(), F_OK) != 0) {
    return Error(ErrorCode::kNotFound,
                 "there is no such PCI function. `skerry devices` lists the cards");
  }
  return FunctionInfo{.address = address,
                      .vendor = IdIn(folder / "vendor"),
                      .device = IdIn(folder / "device"),
                      .driver = TargetOf(folder / "driver"),
                      .group = GroupOf(folder)};
}

std::vector<Obstacle> Host::Obstacles(const FunctionInfo& function) const {
  std::vector<Obstacle> obstacles;
  if (function.group.empty()) {
    obstacles.push_back({"no_iommu", "the IOMMU is off",
                         "Turn on VT-d or AMD-Vi in the firmware's setup, and on Intel add "
                         "intel_iommu=on to the kernel's command line"});
  }
  if (function.driver != "vfio-pci") {
    obstacles.push_back({"not_bound",
                         "the card is not bound to vfio-pci" +
                             (function.driver.empty() ? "" : " but to " + function.driver),
                         "Run: " + BindCommands(function)});
  }
  for (const std::string& address :
       NamesIn(root_ + kFunctions + function.address + "/iommu_group/devices")) {
    if (const auto other = Find(address);
        other && address != function.address && !IsHarmless(other->driver)) {
      obstacles.push_back(
          {"shared_group", address + " is in the same IOMMU group and is bound to " + other->driver,
           "Move the card to another slot or, if the host can do without that device, run: " +
               BindCommands(*other)});
    }
  }
  if (function.group.empty() || function.driver != "vfio-pci") {
    return obstacles;  // The files below appear only then.
  }
  for (const std::string& path : {ContainerPath(), GroupPath(function)}) {
    const std::string name = path.substr(root_.size());
    if (access(path.c_str(), F_OK) != 0) {
      obstacles.push_back({"no_device_file", name + " does not exist",
                           "If this is a container, pass that device into it"});
    } else if (access(path.c_str(), R_OK | W_OK) != 0) {
      obstacles.push_back({"no_permission", "you have no permission to use " + name,
                           path == ContainerPath() ? "Run: sudo chmod 666 " + name
                                                   : "Run: sudo chown $USER " + name});
    }
  }
  return obstacles;
}

std::optional<std::uint64_t> LockedMemoryLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
      MayLockAnything()) {
    return std::nullopt;
  }
  return limit.rlim_cur;
}

Obstacle LockedMemoryObstacle(std::uint64_t limit) {
  return {"locked_memory",
          "the locked-memory limit is " + std::to_string(limit / 1024) +
              " KiB, and all rings and registered memory count against it",
          "Add the line `USER - memlock unlimited`, with your user name, to "
          "/etc/security/limits.conf and log in again; `ulimit -l` shows the limit"};
}

}  // namespace skerry::vfio
