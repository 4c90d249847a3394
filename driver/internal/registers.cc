#include "driver/internal/registers.h"

#include <bit>

#include "driver/internal/common.h"

namespace skerry::internal {

static_assert(std::endian::native == std::endian::little,
              "Layouts are copied as they lie in memory, and the device is little-endian.");

Error Registers::Fail(const std::string& why) {
  if (!failure_) {
    failure_.emplace(ErrorCode::kDeviceFailure, why);
    failed_ = true;
  }
  return *failure_;
}

Result<void> Registers::CheckAlive() {
  if (failure_ || bus_gone()) {
    return Fail("the device's bus was destroyed");
  }
  return {};
}

Result<std::uint32_t> Registers::Read(std::uint32_t offset) {
  SKERRY_RETURN_IF_ERROR(CheckAlive());
  const std::uint32_t value = bus_.ReadRegister(offset);
  if (value == Bus::kNoAnswer) {
    return Fail("the device does not answer");
  }
  return value;
}

Result<std::uint64_t> Registers::Read64(std::uint32_t offset) {
  SKERRY_RETURN_IF_ERROR(CheckAlive());
  const std::uint32_t low = bus_.ReadRegister(offset);
  const std::uint64_t high = bus_.ReadRegister(offset + 4);
  // So begins a small negative number, too.
  if (high == Bus::kNoAnswer) {
    SKERRY_RETURN_IF_ERROR(Read(abi::kRegIdentity));
  }
  return high << 32 | low;
}

Result<abi::CommandStatus> Registers::WaitUntilNotBusy() {
  SKERRY_RETURN_IF_ERROR(CheckAlive());
  const BusTime deadline = DeadlineAfter(bus_.Now(), command_timeout_);
  // The clock is read first, so that a thread that was descheduled looks once more.
  for (bool late = false; !late;) {
    late = bus_.Now() >= deadline;
    abi::CommandStatus status;
    SKERRY_ASSIGN_OR_RETURN(status.words[0], Read(abi::kRegCommandStatus));
    if (!status.busy()) {
      return status;
    }
  }
  return Fail("the device was still busy after its command_timeout of " +
              std::to_string(command_timeout_.count()) + " ns");
}

Result<abi::CommandStatus> Registers::RunWithWords(abi::Command command,
                                                   std::span<const std::uint32_t> words) {
  SKERRY_RETURN_IF_ERROR(CheckAlive());
  std::uint32_t offset = abi::kRegCommandArguments;
  for (const std::uint32_t word : words) {
    bus_.WriteRegister(offset, word);
    offset += sizeof(word);
  }
  bus_.WriteRegister(abi::kRegCommand, static_cast<std::uint32_t>(command));
  return WaitUntilNotBusy();
}

}  // namespace skerry::internal
