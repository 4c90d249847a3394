#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/internal/control_plane.h"
#include "driver/nic/plane.h"

namespace skerry::internal {

// Bytes of the NIC's memory. They are given back when the last copy of this goes.
struct Block {
  // Pages of its own.
  static Result<Block> Allocate(const std::shared_ptr<ControlPlane>& control, NicUse use,
                                std::uint64_t size);

  Block Part(std::uint32_t offset, std::uint32_t bytes) const {
    return {control, address + offset, bytes, keeper};
  }

  std::shared_ptr<ControlPlane> control;
  CoreAddress address = 0;
  std::uint32_t size = 0;
  std::shared_ptr<const void> keeper;
};

// As NicPlane's calls, for any size.
Result<void> WriteBytes(NicPlane& nic, CoreAddress address, std::span<const std::byte> bytes);
Result<void> ReadBytes(NicPlane& nic, CoreAddress address, std::span<std::byte> bytes);

// Words land in ascending order.
template <typename T>
Result<void> WriteValue(NicPlane& nic, std::uint64_t address, const T& value) {
  return WriteBytes(nic, static_cast<CoreAddress>(address), std::as_bytes(std::span(&value, 1)));
}

template <typename T>
Result<T> ReadValue(NicPlane& nic, std::uint64_t address) {
  T value{};
  SKERRY_RETURN_IF_ERROR(ReadBytes(nic, static_cast<CoreAddress>(address),
                                   std::as_writable_bytes(std::span(&value, 1))));
  return value;
}

}  // namespace skerry::internal
