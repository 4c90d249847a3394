#include "driver/internal/bring_up.h"

#include <string>
#include <utility>
#include <vector>

#include "driver/congestion/local_plane.h"
#include "driver/internal/codes.h"
#include "driver/internal/common.h"
#include "driver/internal/device_core.h"
#include "driver/internal/identity.h"
#include "driver/internal/paths.h"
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
  SKERRY_RETURN_IF_ERROR(CheckMtu(options.mtu));
  if (!(options.link_gbps > 0)) {
    return Error(ErrorCode::kInvalidArgument, "link_gbps must be positive");
  }
  if (options.command_timeout.count() <= 0) {
    return Error(ErrorCode::kInvalidArgument, "command_timeout must be positive");
  }
  return CheckPort(options.port);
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

Result<TableSizes> ReadTableSizes(Registers& registers) {
  TableSizes sizes{.domains = 1U << abi::KeyConfig::kDomainBits};
  SKERRY_ASSIGN_OR_RETURN(
      sizes.qps, ReadTableSize(registers, abi::kRegQpCount, abi::kQpIndexBits, "queue pairs"));
  SKERRY_ASSIGN_OR_RETURN(sizes.cqs, ReadTableSize(registers, abi::kRegCqCount,
                                                   abi::CqConfig::kCqBits, "completion queues"));
  SKERRY_ASSIGN_OR_RETURN(sizes.keys,
                          ReadTableSize(registers, abi::kRegKeyCount,
                                        abi::KeyConfig::kKeyBits - abi::kKeyTagBits, "keys"));
  return sizes;
}

DeviceInfo InfoOf(const DeviceOptions& options, std::vector<LocalAddress> addresses,
                  const TableSizes& sizes, std::uint32_t kept) {
  return {.name = options.name,
          .mac = options.mac,
          .ip = options.ip != IpAddress() ? options.ip : options.addresses.front().ip,
          .addresses = std::move(addresses),
          .mtu = options.mtu,
          .link_gbps = options.link_gbps,
          .limits{
              .queue_pairs = sizes.qps - kept,
              .completion_queues = sizes.cqs - kept,
              .memory_regions = sizes.keys - kept,
              .protection_domains = sizes.domains - kept,
              .completion_queue_depth = 1U << abi::kMaxCqLog2,
              .send_depth = MaxSendDepth(abi::kMaxDescriptorUnits),
              .receive_depth = 1U << abi::kMaxRingLog2,
              .send_sges = abi::kMaxSendSges,
              .receive_sges = abi::kMaxReceiveSges,
              .inline_bytes = abi::kMaxInlineBytes,
              .datagram_send_sges = abi::kMaxDatagramSges,
              .datagram_inline_bytes = abi::kMaxDatagramInlineBytes,
              .local_addresses = abi::kLocalAddresses,
              .reads = abi::kMaxReads,
              .message_bytes = abi::kMaxMessageBytes,
              .group_members = abi::kGroupMembers,
          },
          .qp_indices = sizes.qps,
          .key_indices = sizes.keys};
}

// A driver that died has left its objects behind, and perhaps a command that never ends.
Result<void> StartClean(Bus& bus, Registers& registers) {
  abi::CommandStatus status;
  SKERRY_ASSIGN_OR_RETURN(status.words[0], registers.Read(abi::kRegCommandStatus));
  if (status.used()) {
    bus.WriteRegister(abi::kRegReset, 1);
  }
  if (status.used() || status.busy()) {
    SKERRY_RETURN_IF_ERROR(registers.WaitUntilNotBusy());
  }
  return {};
}

Result<void> SetAddresses(DeviceCore& core) {
  const std::vector<LocalAddress>& addresses = core.info.addresses;
  for (std::uint32_t index = 0; index < abi::kLocalAddresses; ++index) {
    abi::AddressConfig config =
        index < addresses.size() ? ToCode(addresses[index]) : abi::AddressConfig();
    SKERRY_RETURN_IF_ERROR(
        core.Run(abi::Command::kSetAddress, config.set_index(index), "local address"));
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<DeviceCore>> BringUp(Bus& bus, const DeviceOptions& options,
                                            std::uint32_t kept) {
  SKERRY_RETURN_IF_ERROR(CheckOptions(options));
  SKERRY_ASSIGN_OR_RETURN(std::vector<LocalAddress> addresses, GidTableOf(options));
  Registers registers(bus, options.command_timeout);
  SKERRY_RETURN_IF_ERROR(CheckIdentity(bus));
  SKERRY_ASSIGN_OR_RETURN(const TableSizes sizes, ReadTableSizes(registers));
  SKERRY_RETURN_IF_ERROR(StartClean(bus, registers));

  const std::uint64_t mac = AsNumber(options.mac.bytes());
  bus.WriteRegister(abi::kRegMac, static_cast<std::uint32_t>(mac));
  bus.WriteRegister(abi::kRegMac + 4, static_cast<std::uint32_t>(mac >> 32));
  bus.WriteRegister(abi::kRegRawQp, 0);
  bus.WriteRegister(abi::kRegInterruptEnable, 1);
  auto core = std::make_shared<DeviceCore>(
      bus, options, InfoOf(options, std::move(addresses), sizes, kept), sizes);
  SKERRY_ASSIGN_OR_RETURN(core->congestion, StartCongestionControl(*core, options));
  // Writes are posted, but the answers to these commands show that they have arrived.
  SKERRY_RETURN_IF_ERROR(SetAddresses(*core));
  return core;
}

}  // namespace skerry::internal
