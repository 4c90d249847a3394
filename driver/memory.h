#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "driver/device.h"
#include "driver/result.h"
#include "driver/types.h"

namespace skerry {

namespace internal {
class Domain;
class Region;
struct NicObjects;
struct Placed;
}  // namespace internal

// A queue pair reaches only the memory regions of its own domain.
class ProtectionDomain {
 public:
  static Result<ProtectionDomain> Create(Device& device);

  ProtectionDomain(ProtectionDomain&&) noexcept;
  ProtectionDomain& operator=(ProtectionDomain&&) noexcept;
  ~ProtectionDomain();

  // Fails with kBusy, and changes nothing, while anything that was made in it lives.
  Result<void> Close();

 private:
  friend class MemoryRegion;
  friend class MemoryWindow;
  friend class QueuePair;
  friend class QueuePairPool;
  friend class SharedReceiveQueue;
  friend struct internal::NicObjects;

  explicit ProtectionDomain(std::shared_ptr<internal::Domain> domain);

  std::shared_ptr<internal::Domain> domain_;  // Null once moved from.
};

// The local NIC may always read a region.
struct MemoryOptions {
  bool local_write = true;    // Receives and READs may land in it.
  bool remote_write = false;  // Needs local_write.
  bool remote_read = false;
  bool remote_atomic = false;  // Needs local_write.
  bool bindable = false;       // Memory windows may be bound to it.
  // The address of the first byte in SGEs and on the wire; by default, its pointer. Pointers differ
  // from run to run, so give one where a capture must not.
  std::optional<std::uint64_t> virtual_address{};
};

// Memory that the NIC may reach by DMA. Destruction unbinds its windows, revokes both keys and
// waits for DMA in flight. Making one fails with kTableFull when no key is free.
class MemoryRegion {
 public:
  // The buffer, of any size and alignment, must outlive the region.
  static Result<MemoryRegion> Register(ProtectionDomain& domain, std::span<std::byte> buffer,
                                       const MemoryOptions& options = {});
  // The same for memory that is never written: `local_write` is taken as false.
  static Result<MemoryRegion> RegisterReadOnly(ProtectionDomain& domain,
                                               std::span<const std::byte> buffer,
                                               const MemoryOptions& options = {});
  // A part of a dmabuf, whose descriptor may be closed afterwards. Its addresses start at `offset`,
  // unless `options` has others. Fails with kUnsupported, and says why, if the bus cannot map it.
  static Result<MemoryRegion> RegisterDmabuf(ProtectionDomain& domain, int descriptor,
                                             std::uint64_t offset, std::uint64_t length,
                                             const MemoryOptions& options = {});
  // A region with memory of its own, zeroed and page-aligned.
  static Result<MemoryRegion> Allocate(ProtectionDomain& domain, std::size_t size,
                                       const MemoryOptions& options = {});

  MemoryRegion(MemoryRegion&&) noexcept;
  MemoryRegion& operator=(MemoryRegion&&) noexcept;
  ~MemoryRegion();

  // Revokes the keys now, and reports how it went. The region is empty afterwards. Fails with
  // kBusy, and changes nothing, while a window is bound to it or a queue is placed in it.
  Result<void> Close();

  // Gives the same keys another domain of the device, buffer or rights. The buffer is written only
  // with `local_write`. A refusal changes nothing; it is kBusy whenever Close is.
  Result<void> Reregister(ProtectionDomain& domain, std::span<std::byte> buffer,
                          const MemoryOptions& options = {});

  // Empty after RegisterReadOnly and RegisterDmabuf, and for memory on the NIC.
  std::span<std::byte> bytes() const { return view_.bytes; }
  std::size_t size() const { return view_.size; }
  std::uint64_t address() const { return view_.address; }
  LocalKey lkey() const { return LocalKey{view_.key}; }
  RemoteKey rkey() const { return RemoteKey{view_.key}; }

  // The NIC checks the bounds when it runs the request. A length that an SGE cannot hold becomes
  // the largest that it can, which no send accepts.
  Sge Slice(std::size_t offset, std::size_t length) const {
    return {address() + offset,
            length < UINT32_MAX ? static_cast<std::uint32_t>(length) : UINT32_MAX, lkey()};
  }
  Sge whole() const { return Slice(0, size()); }
  RemoteBuffer remote() const { return {address(), size(), rkey()}; }

 private:
  friend struct internal::NicObjects;
  friend struct internal::Placed;

  struct View {
    std::span<std::byte> bytes{};
    std::size_t size = 0;
    std::uint64_t address = 0;
    std::uint32_t key = 0;
  };

  MemoryRegion(std::unique_ptr<internal::Region> region, std::span<std::byte> writable);

  static Result<MemoryRegion> RegisterOnNic(ProtectionDomain& domain, std::uint32_t address,
                                            std::uint32_t size, std::shared_ptr<const void> keeper,
                                            const MemoryOptions& options);

  std::shared_ptr<internal::Region> region_;  // Null once closed or moved from.
  View view_;
};

}  // namespace skerry
