#include "sw/daemon/pci/shell.h"

#include <utility>

#include "driver/vfio/opennic.h"
#include "hw/abi/abi.h"

namespace skerry::daemon::pci {
namespace {

namespace opennic = vfio::opennic;

constexpr std::uint32_t kMac = opennic::MacBase(0);

bool IsEngines(std::uint32_t offset) {
  return offset >= opennic::kUserBox && offset - opennic::kUserBox < abi::kRegisterBytes;
}

}  // namespace

Shell::Shell(Bus& engine, EnableMac enable_mac)
    : engine_(engine), enable_mac_(std::move(enable_mac)) {
  ResetMac();
}

std::uint32_t Shell::Read(std::uint32_t offset) {
  if (IsEngines(offset)) {
    return engine_.ReadRegister(offset - opennic::kUserBox);
  }
  switch (offset) {
    case opennic::kShellStatus:
      return opennic::MacResetBit(0);  // Its reset takes no time.
    case kMac + opennic::kMacVersion:
      return opennic::kKnownMacVersion;
    case kMac + opennic::kMacRxStatus:  // The cable is always in.
      return IsEnabled(opennic::kMacRxConfig) ? opennic::kMacRxUp : 0;
    default:
      return mac_settings_.contains(offset) ? mac_settings_[offset] : 0;
  }
}

void Shell::Write(std::uint32_t offset, std::uint32_t value) {
  if (IsEngines(offset)) {
    engine_written_ = true;
    engine_.WriteRegister(offset - opennic::kUserBox, value);
  } else if (offset == opennic::kShellReset && (value & opennic::MacResetBit(0)) != 0) {
    ResetMac();
  } else if (mac_settings_.contains(offset)) {
    mac_settings_[offset] = value;
    enable_mac_(IsEnabled(opennic::kMacTxConfig), IsEnabled(opennic::kMacRxConfig));
  }
}

void Shell::ResetMac() {
  for (const std::uint32_t setting : {opennic::kMacTxConfig, opennic::kMacRxConfig,
                                      opennic::kMacFecCorrection, opennic::kMacFecEnable}) {
    mac_settings_[kMac + setting] = 0;
  }
  enable_mac_(false, false);
}

// A reset takes thousands of cycles, which an engine that is as new can be spared.
void Shell::ResetEngine() {
  if (std::exchange(engine_written_, false)) {
    engine_.WriteRegister(abi::kRegReset, 1);
  }
}

bool Shell::IsEnabled(std::uint32_t config) const {
  return (mac_settings_.at(kMac + config) & opennic::kMacEnable) != 0;
}

}  // namespace skerry::daemon::pci
