#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "driver/bus.h"
#include "driver/result.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

// The device's registers and commands. Once the device has missed a deadline or failed to answer,
// every call fails at once, so that tearing down a thousand objects does not wait a thousand times.
// Not thread-safe.
class Registers {
 public:
  Registers(Bus& bus, std::chrono::nanoseconds command_timeout)
      : bus_(bus), bus_lifetime_(bus.lifetime()), command_timeout_(command_timeout) {}

  bool bus_gone() const { return bus_lifetime_.expired(); }
  // The only call that any thread may make at any time.
  bool failed() const { return failed_.load(std::memory_order_relaxed); }
  Result<void> CheckAlive();

  // For registers that never hold Bus::kNoAnswer.
  Result<std::uint32_t> Read(std::uint32_t offset);
  // A pair whose high word is latched by reading the low one.
  Result<std::uint64_t> Read64(std::uint32_t offset);

  Result<abi::CommandStatus> WaitUntilNotBusy();

  // Runs a command to its end. Whether the device refused it is in the status.
  template <typename Layout>
  Result<abi::CommandStatus> Run(abi::Command command, const Layout& arguments) {
    std::array<std::uint32_t, sizeof(Layout) / sizeof(std::uint32_t)> words;
    static_assert(words.size() <= abi::kRegCommandArgumentsWords);
    std::memcpy(words.data(), &arguments, sizeof(arguments));
    return RunWithWords(command, words);
  }

  // Gives up on the device for good.
  Error Fail(const std::string& why);

 private:
  Result<abi::CommandStatus> RunWithWords(abi::Command command,
                                          std::span<const std::uint32_t> words);

  Bus& bus_;
  std::weak_ptr<const void> bus_lifetime_;
  std::chrono::nanoseconds command_timeout_;
  std::optional<Error> failure_;
  std::atomic<bool> failed_{false};
};

}  // namespace skerry::internal
