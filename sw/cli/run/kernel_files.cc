#include "sw/cli/run/kernel_files.h"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>

#include "hw/abi/abi.h"
#include "sw/cli/base/errors.h"

namespace skerry::cli {
namespace {

namespace fs = std::filesystem;

// No interface of the machine carries a NIC's frames, but programs run `ip` on the one they find.
constexpr const char* kInterface = "lo";

void WriteLine(const fs::path& path, const std::string& line) {
  fs::create_directories(path.parent_path());
  if (!(std::ofstream(path) << line << std::endl)) {
    throw fs::filesystem_error("write", path, std::error_code(errno, std::generic_category()));
  }
}

// Programs only check that these are character devices.
void AddDeviceNode(const fs::path& folder, const std::string& name) {
  fs::create_directories(folder / "dev/infiniband");
  fs::create_symlink("/dev/null", folder / "dev/infiniband" / name);
}

// What is the same for every NIC.
void WriteNicFiles(const fs::path& nic) {
  fs::create_directories(nic / "device/net" / kInterface);
  for (std::uint32_t index = 0; index < abi::kLocalAddresses; ++index) {
    WriteLine(nic / "ports/1/gid_attrs/types" / std::to_string(index), "RoCE v2");
    WriteLine(nic / "ports/1/gid_attrs/ndevs" / std::to_string(index), kInterface);
  }
}

}  // namespace

Result<fs::path> MakeKernelFolder() {
  std::error_code ignored;
  for (const fs::path& parent : {fs::temp_directory_path(ignored), fs::path("/tmp")}) {
    std::string folder = fs::absolute(parent / "skerry-XXXXXX", ignored);
    if (!parent.empty() && mkdtemp(folder.data()) != nullptr) {
      setenv("SKERRY_ROOT", folder.c_str(), 1);
      return fs::path(folder);
    }
  }
  return Failed(Cannot("make a folder in", "/tmp", errno));
}

Result<void> WriteKernelFiles(const fs::path& folder, const std::vector<std::string>& nics) {
  try {
    WriteLine(folder / "sys/class/misc/rdma_cm/abi_version", "4");
    AddDeviceNode(folder, "rdma_cm");
    WriteNicFiles(folder / "nic");
    fs::create_directories(folder / "sys/class/infiniband");
    for (std::size_t index = 0; index < nics.size(); ++index) {
      fs::create_directory_symlink(folder / "nic", folder / "sys/class/infiniband" / nics[index]);
      AddDeviceNode(folder, fmt::format("uverbs_skerry{}", index));
    }
  } catch (const fs::filesystem_error& failure) {
    return Failed(Cannot("write to", folder, failure.code().value()));
  }
  return {};
}

}  // namespace skerry::cli
