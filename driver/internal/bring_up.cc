#include "driver/internal/bring_up.h"

#include <string>

#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/qp_rules.h"
#include "driver/internal/registers.h"
#include "hw/abi/abi.h"

namespace skerry::internal {
namespace {

Result<void> CheckOptions(const DeviceOptions& options) {
  if (options.mac == MacAddress()) {
    return Error(ErrorCode::kInvalidArgument, "mac is not set");
  }
  if ((options.mac.bytes()[0] & 1) != 0) {
    return Error(ErrorCode::kInvalidArgument,
                 "mac is " + options.mac.ToString() + ", which is a group address");
  }
  if (options.ip == IpAddress()) {
    return Error(ErrorCode::kInvalidArgument, "ip is not set");
  }
  if (!options.ip.is_ipv4()) {
    return Error(ErrorCode::kUnsupported,
                 "ip is " + options.ip.ToString() + ", and the NIC sends only IPv4");
  }
  if (options.command_timeout.count() <= 0) {
    return Error(ErrorCode::kInvalidArgument, "command_timeout must be positive");
  }
  return {};
}

Result<void> CheckIdentity(Registers& registers) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t identity, registers.Read(abi::kRegIdentity));
  if (identity != abi::kIdentity) {
    return Error(ErrorCode::kDeviceFailure,
                 "the device is not a Skerry NIC: its identity register reads " + Hex(identity, 8));
  }
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t version, registers.Read(abi::kRegVersion));
  if (version != abi::kAbiVersion) {
    return Error(ErrorCode::kUnsupported,
                 "the device has interface version " + std::to_string(version) +
                     ", and this driver needs version " + std::to_string(abi::kAbiVersion));
  }
  return {};
}

Result<std::uint32_t> ReadTableSize(Registers& registers, std::uint32_t offset,
                                    std::uint32_t index_bits, const std::string& entries) {
  SKERRY_ASSIGN_OR_RETURN(const std::uint32_t size, registers.Read(offset));
  if (size == 0 || size > 1U << index_bits) {
    return Error(ErrorCode::kDeviceFailure,
                 "the device claims to have " + std::to_string(size) + " " + entries);
  }
  return size;
}

}  // namespace

Result<DeviceLimits> BringUp(Bus& bus, const DeviceOptions& options) {
  SKERRY_RETURN_IF_ERROR(CheckOptions(options));
  Registers registers(bus, options.command_timeout);
  SKERRY_RETURN_IF_ERROR(CheckIdentity(registers));

  DeviceLimits limits{
      .protection_domains = 1U << abi::KeyConfig::kDomainBits,
      .completion_queue_depth = 1U << abi::kMaxCqLog2,
      .send_depth = MaxSendDepth(abi::kMaxDescriptorUnits),
      .receive_depth = 1U << abi::kMaxRingLog2,
      .send_sges = abi::kMaxSendSges,
      .receive_sges = abi::kMaxReceiveSges,
      .inline_bytes = abi::kMaxInlineBytes,
      .reads = abi::kMaxReads,
      .message_bytes = abi::kMaxMessageBytes,
  };
  SKERRY_ASSIGN_OR_RETURN(limits.queue_pairs, ReadTableSize(registers, abi::kRegQpCount,
                                                            abi::kQpIndexBits, "queue pairs"));
  SKERRY_ASSIGN_OR_RETURN(
      limits.completion_queues,
      ReadTableSize(registers, abi::kRegCqCount, abi::CqConfig::kCqBits, "completion queues"));
  SKERRY_ASSIGN_OR_RETURN(limits.memory_regions,
                          ReadTableSize(registers, abi::kRegKeyCount,
                                        abi::KeyConfig::kKeyBits - abi::kKeyTagBits, "keys"));
  SKERRY_RETURN_IF_ERROR(registers.WaitUntilNotBusy());

  const std::uint64_t mac = AsNumber(options.mac.bytes());
  bus.WriteRegister(abi::kRegMac, static_cast<std::uint32_t>(mac));
  bus.WriteRegister(abi::kRegMac + 4, static_cast<std::uint32_t>(mac >> 32));
  bus.WriteRegister(abi::kRegIpv4, static_cast<std::uint32_t>(AsNumber(options.ip.ipv4())));
  bus.WriteRegister(abi::kRegInterruptEnable, 1);
  // Writes are posted: the answer to a read shows that they have arrived.
  SKERRY_RETURN_IF_ERROR(registers.Read(abi::kRegIdentity));
  return limits;
}

}  // namespace skerry::internal
