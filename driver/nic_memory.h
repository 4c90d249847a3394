#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "driver/device.h"
#include "driver/memory.h"
#include "driver/result.h"

namespace skerry {

namespace internal {
struct Block;
}

// What a NIC has for running code of its own. All are 0 in a build without cores.
struct CoreLimits {
  std::uint32_t cores = 0;
  std::uint32_t code_bytes = 0;
  std::uint32_t memory_bytes = 0;
};

Result<CoreLimits> QueryCores(Device& device);

// Memory on the NIC. Copies of one NicBuffer are the same bytes, which are freed with the last copy
// and the last region over them. Every call is thread-safe.
class NicBuffer {
 public:
  // Zeroed, in whole pages of 4 KiB, and out of any program's reach: see also Program::Allocate.
  // Fails with kOutOfMemory, or with kUnsupported if the NIC has no cores.
  static Result<NicBuffer> Allocate(Device& device, std::size_t size);

  NicBuffer() = default;
  // For the driver's own parts.
  explicit NicBuffer(const internal::Block& block);

  // Where a core finds it. Pass this to a program, as a pointer.
  std::uint32_t address() const;
  std::size_t size() const;

  // Through registers, a word at a time and in ascending order, so for bulk use a region. Both have
  // ended when they return.
  Result<void> Write(std::size_t offset, std::span<const std::byte> bytes) const;
  Result<void> Read(std::size_t offset, std::span<std::byte> bytes) const;

  template <typename T>
  Result<void> Store(const T& value, std::size_t offset = 0) const {
    static_assert(std::is_trivially_copyable_v<T>);
    return Write(offset, std::as_bytes(std::span(&value, 1)));
  }

  template <typename T>
  Result<T> Load(std::size_t offset = 0) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    SKERRY_RETURN_IF_ERROR(Read(offset, std::as_writable_bytes(std::span(&value, 1))));
    return value;
  }

  // Lets any queue pair of the domain send from it and receive into it. The region's addresses
  // start at address() unless `options` has others, and its bytes() are empty.
  Result<MemoryRegion> Register(ProtectionDomain& domain, const MemoryOptions& options = {}) const;

 private:
  Result<void> CheckBounds(std::size_t offset, std::size_t length) const;

  std::shared_ptr<const internal::Block> block_;
};

}  // namespace skerry
