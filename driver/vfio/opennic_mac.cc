#include "driver/vfio/opennic_mac.h"

#include <chrono>
#include <string>
#include <thread>

#include "driver/internal/common.h"
#include "driver/vfio/opennic.h"

namespace skerry::vfio::opennic {
namespace {

Result<void> ResetMac(const Window& shell, const BusSettings& settings) {
  using Clock = std::chrono::steady_clock;
  const std::uint32_t bit = MacResetBit(settings.port);
  const auto deadline = Clock::now() + settings.timeout;
  shell.Write(kShellReset, bit);
  (void)shell.Read(kShellStatus);  // The write has arrived, so later reads see the reset begun.
  for (bool late = false; !late;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    late = Clock::now() >= deadline;
    if ((shell.Read(kShellStatus) & bit) != 0) {
      return {};
    }
  }
  return Error(ErrorCode::kDeviceFailure, "the shell's MAC was still in reset after " +
                                              std::to_string(settings.timeout.count()) +
                                              " ms: it may have no reference clock");
}

}  // namespace

Result<void> EnableMac(const Window& shell, const BusSettings& settings) {
  const std::uint32_t mac = MacBase(settings.port);
  if (const std::uint32_t version = shell.Read(mac + kMacVersion); version != kKnownMacVersion) {
    return Error(ErrorCode::kUnsupported, "there is no OpenNIC MAC on port " +
                                              std::to_string(settings.port) +
                                              ": its version reads " + internal::Hex(version, 8) +
                                              ". For another shell, add ,shell=none to the name");
  }
  const std::uint32_t fec = settings.fec ? kMacFecBothWays : 0;
  if (shell.Read(mac + kMacFecEnable) == fec && shell.Read(mac + kMacTxConfig) == kMacEnable &&
      shell.Read(mac + kMacRxConfig) == kMacEnable) {
    return {};
  }
  SKERRY_RETURN_IF_ERROR(ResetMac(shell, settings));
  shell.Write(mac + kMacFecEnable, fec);
  shell.Write(mac + kMacFecCorrection, settings.fec ? kMacFecCorrectAndIndicate : 0);
  shell.Write(mac + kMacRxConfig, kMacEnable);
  shell.Write(mac + kMacTxConfig, kMacEnable);
  return {};
}

bool LinkIsUp(const Window& shell, std::uint32_t port) {
  (void)shell.Read(MacBase(port) + kMacRxStatus);
  const std::uint32_t status = shell.Read(MacBase(port) + kMacRxStatus);
  return status != Bus::kNoAnswer && (status & kMacRxUp) == kMacRxUp;
}

}  // namespace skerry::vfio::opennic
