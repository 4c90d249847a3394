#include "driver/internal/device_core.h"

#include <utility>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"

namespace skerry::internal {
namespace {

std::uint32_t FirstPsn(std::uint64_t seed, const IpAddress& ip) {
  constexpr std::uint64_t kScatter = 0x9E37'79B9'7F4A'7C15;
  const std::uint64_t mixed = (seed * kScatter ^ AsNumber(ip.ipv4())) * kScatter;
  return static_cast<std::uint32_t>(mixed >> 40);
}

Error Refusal(abi::CommandResult result, const std::string& what) {
  switch (result) {
    case abi::CommandResult::kOutOfRange:
      return {ErrorCode::kInvalidArgument, "the device refuses a setting of the " + what};
    case abi::CommandResult::kExists:
      return {ErrorCode::kBusy, "the device already has this " + what +
                                    ": another driver has it open, or did not clean up"};
    case abi::CommandResult::kNotFound:
      return {ErrorCode::kNotFound, "the device does not have this " + what};
    case abi::CommandResult::kBadTransition:
      return {ErrorCode::kWrongState, "the device refuses the new state of the " + what};
    case abi::CommandResult::kBusy:
      return {ErrorCode::kBusy, "the " + what + " is in use"};
    default:
      return {ErrorCode::kDeviceFailure, "the device does not know a command on a " + what};
  }
}

}  // namespace

DeviceCore::DeviceCore(Bus& device_bus, const DeviceOptions& options, DeviceInfo device_info,
                       const TableSizes& sizes)
    : bus(device_bus),
      info(std::move(device_info)),
      process(bus),
      registers(bus, options.command_timeout),
      events(registers, sizes.qps, sizes.cqs),
      owners(abi::kRegisterBytes / abi::kPageBytes - 1, "doorbell page"),
      domains(sizes.domains, "protection domain"),
      keys(sizes.keys, "memory key"),
      cqs(sizes.cqs, "completion queue"),
      qps(sizes.qps, "queue pair"),
      next_psn_(FirstPsn(options.seed, info.ip)) {}

Result<std::uint64_t> DeviceCore::ReadCounter(abi::Counter counter) {
  const auto number = static_cast<std::uint32_t>(counter);
  SKERRY_RETURN_IF_ERROR(CheckRange("the counter", number, 0, abi::kNumCounters - 1));
  return registers.Read64(abi::kRegCounters + 8 * number);
}

Psn DeviceCore::NextPsn() { return Psn{next_psn_.fetch_add(kPsnStride) & kMax24Bits}; }

Result<abi::CommandStatus> DeviceCore::Judge(Result<abi::CommandStatus> status,
                                             std::string_view what) {
  if (status.ok() && status->result() != abi::CommandResult::kOk) {
    return Refusal(status->result(), std::string(what));
  }
  return status;
}

Result<void> DeviceCore::JudgeDestroy(const Result<abi::CommandStatus>& status,
                                      std::string_view what) {
  SKERRY_RETURN_IF_ERROR(status);
  const abi::CommandResult result = status->result();
  if (result == abi::CommandResult::kOk) {
    return {};
  }
  const Error refusal = Refusal(result, std::string(what));
  if (result == abi::CommandResult::kNotFound || result == abi::CommandResult::kBusy) {
    return refusal;
  }
  // The object lives on in the device, so neither its index nor its addresses are safe to reuse.
  return registers.Fail(refusal.message());
}

}  // namespace skerry::internal
