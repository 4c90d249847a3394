#include "sim/host/iommu.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

namespace skerry::sim {
namespace {

using Outcome = DmaEvent::Outcome;
using Word [[gnu::may_alias]] = std::uint64_t;

constexpr std::uint64_t kLineBytes = 64;
constexpr DeviceAddress kAddressLimit = DeviceAddress{1} << 63;

constexpr std::uint64_t RoundDown(std::uint64_t value, std::uint64_t unit) {
  return value / unit * unit;
}

constexpr std::uint64_t RoundUp(std::uint64_t value, std::uint64_t unit) {
  return RoundDown(value + unit - 1, unit);
}

void StoreByte(std::byte* target, std::byte value) {
  __atomic_store_n(reinterpret_cast<unsigned char*>(target), static_cast<unsigned char>(value),
                   __ATOMIC_RELEASE);
}

// Programs poll on a message's last byte, and memcpy stores in any order.
void CopyAscending(std::span<std::byte> target, const std::byte* source) {
  std::size_t done = 0;
  for (;
       done < target.size() && reinterpret_cast<std::uintptr_t>(&target[done]) % sizeof(Word) != 0;
       ++done) {
    StoreByte(&target[done], source[done]);
  }
  for (; done + sizeof(Word) <= target.size(); done += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, source + done, sizeof(Word));
    __atomic_store_n(reinterpret_cast<Word*>(&target[done]), word, __ATOMIC_RELEASE);
  }
  for (; done < target.size(); ++done) {
    StoreByte(&target[done], source[done]);
  }
}

// Stores `size` bytes, from `offset` in the write.
bool StoreRun(const Iommu::Access& access, std::span<const std::byte> data, std::size_t offset,
              std::size_t size) {
  const std::size_t place = offset - access.offset;
  if (access.foreign != nullptr) {
    return access.foreign->Write(access.foreign_address + place, data.subspan(offset, size));
  }
  CopyAscending(access.memory.subspan(place, size), &data[offset]);
  return true;
}

// The first place from `begin` to `end` whose byte is enabled, or is not.
std::size_t FindByte(std::span<const unsigned char> enables, std::size_t begin, std::size_t end,
                     bool enabled) {
  if (enables.empty()) {
    return enabled ? begin : end;
  }
  while (begin < end && (enables[begin] != 0) != enabled) {
    ++begin;
  }
  return begin;
}

}  // namespace

Result<DeviceAddress> Iommu::Map(std::span<const std::byte> memory, DmaAccess access) {
  return Add({.size = memory.data() == nullptr ? 0 : memory.size(),
              .writable = access == DmaAccess::kReadWrite,
              .memory = const_cast<std::byte*>(memory.data())},
             reinterpret_cast<std::uintptr_t>(memory.data()));
}

Result<DeviceAddress> Iommu::Map(std::shared_ptr<ForeignMemory> memory, std::uint64_t address,
                                 std::uint64_t size, DmaAccess access) {
  if (memory == nullptr || size > std::numeric_limits<std::uint64_t>::max() - address) {
    return Error(ErrorCode::kInvalidArgument, "memory: it is null, or its addresses wrap around");
  }
  return Add({.size = size,
              .writable = access == DmaAccess::kReadWrite,
              .foreign = std::move(memory),
              .foreign_address = address},
             address);
}

Result<void> Iommu::PassThrough(std::shared_ptr<ForeignMemory> memory) {
  if (memory == nullptr || !mappings_.empty()) {
    return Error(ErrorCode::kInvalidArgument, "memory: it is null, or something else is mapped");
  }
  mappings_[kAddressLimit] = {
      .size = kAddressLimit, .writable = true, .foreign = std::move(memory)};
  next_page_ = kAddressLimit;
  return {};
}

Result<DeviceAddress> Iommu::Add(Mapping mapping, std::uint64_t host_address) {
  if (mapping.size == 0) {
    return Error(ErrorCode::kInvalidArgument, "memory: an empty buffer cannot be mapped");
  }
  const DeviceAddress address = next_page_ + host_address % kPageBytes;
  if (address >= kAddressLimit || mapping.size > kAddressLimit - address) {
    return Error(ErrorCode::kOutOfMemory, "memory: no device addresses are left for it");
  }
  const DeviceAddress end = RoundUp(address + mapping.size, kPageBytes);
  mapping.address = address;
  mappings_[end] = std::move(mapping);
  next_page_ = end + kPageBytes;
  return address;
}

Result<void> Iommu::Unmap(DeviceAddress address) {
  const auto found = mappings_.upper_bound(address);
  if (found == mappings_.end() || found->second.address != address) {
    return Error(ErrorCode::kNotFound, "address: no mapping starts at " + std::to_string(address));
  }
  mappings_.erase(found);
  return {};
}

Iommu::Access Iommu::Translate(DeviceAddress address, std::size_t size, bool write) const {
  const auto found = mappings_.upper_bound(address);
  if (found == mappings_.end() || address < RoundDown(found->second.address, kPageBytes)) {
    return {.outcome = Outcome::kUnmapped};
  }
  const Mapping& mapping = found->second;
  if (write && !mapping.writable) {
    return {.outcome = Outcome::kReadOnly};
  }

  Access access{.foreign = mapping.foreign.get()};
  const DeviceAddress mapping_end = mapping.address + mapping.size;
  const DeviceAddress begin = std::max(address, mapping.address);
  const DeviceAddress end = std::min(address + size, mapping_end);
  if (begin < end) {
    access.size = end - begin;
    access.offset = begin - address;
    if (access.foreign != nullptr) {
      access.foreign_address = mapping.foreign_address + (begin - mapping.address);
    } else {
      access.memory = {mapping.memory + (begin - mapping.address), access.size};
    }
  }
  const bool inside = write ? access.size == size
                            : address >= RoundDown(mapping.address, kLineBytes) &&
                                  address + size <= RoundUp(mapping_end, kLineBytes);
  access.outcome = inside ? Outcome::kOk : Outcome::kOutsideBuffer;
  return access;
}

Iommu::Access Iommu::TranslateWrite(DeviceAddress address, std::size_t size,
                                    std::span<const unsigned char> enables) const {
  Access access = Translate(address, size, /*write=*/true);
  if (access.outcome == Outcome::kOutsideBuffer &&
      FindByte(enables, 0, access.offset, true) == access.offset &&
      FindByte(enables, access.offset + access.size, size, true) == size) {
    access.outcome = Outcome::kOk;
  }
  return access;
}

Iommu::Access Iommu::Load(Access access, std::span<std::byte> data) {
  const std::span<std::byte> part = data.subspan(access.offset, access.size);
  if (part.size() != data.size()) {
    std::ranges::fill(data, kFiller);
  }
  if (access.foreign == nullptr) {
    std::ranges::copy(access.memory, part.begin());
  } else if (!part.empty() && !access.foreign->Read(access.foreign_address, part)) {
    std::ranges::fill(part, kFiller);
    access.outcome = Outcome::kUnreachable;
  }
  return access;
}

Iommu::Access Iommu::Read(DeviceAddress address, std::span<std::byte> data) const {
  return Load(Translate(address, data.size(), /*write=*/false), data);
}

Iommu::Access Iommu::Write(DeviceAddress address, std::span<const std::byte> data,
                           std::span<const unsigned char> enables) const {
  Access access = TranslateWrite(address, data.size(), enables);
  const std::size_t end = access.offset + access.size;
  for (std::size_t run = FindByte(enables, access.offset, end, true); run < end;) {
    const std::size_t hole = FindByte(enables, run, end, false);
    if (!StoreRun(access, data, run, hole - run)) {
      access.outcome = Outcome::kUnreachable;
      break;
    }
    run = FindByte(enables, hole, end, true);
  }
  return access;
}

}  // namespace skerry::sim
