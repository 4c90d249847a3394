#include "driver/internal/identity.h"

#include <string>

#include "driver/internal/common.h"
#include "driver/internal/registers.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

Result<void> CheckIdentity(Bus& bus) {
  Registers registers(bus, {});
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

}  // namespace skerry::internal
