#include "sim/host/iommu.h"

#include <algorithm>
#include <cstring>
#include <string>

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

}  // namespace

Result<DeviceAddress> Iommu::Map(std::span<const std::byte> memory, DmaAccess access) {
  if (memory.empty() || memory.data() == nullptr) {
    return Error(ErrorCode::kInvalidArgument, "memory: an empty buffer cannot be mapped");
  }
  const DeviceAddress address =
      next_page_ + reinterpret_cast<std::uintptr_t>(memory.data()) % kPageBytes;
  if (address >= kAddressLimit || memory.size() > kAddressLimit - address) {
    return Error(ErrorCode::kOutOfMemory, "memory: no device addresses are left for it");
  }
  const DeviceAddress end = RoundUp(address + memory.size(), kPageBytes);
  mappings_[end] = {.address = address,
                    .memory = {const_cast<std::byte*>(memory.data()), memory.size()},
                    .writable = access == DmaAccess::kReadWrite};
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

  Access access;
  const DeviceAddress mapping_end = mapping.address + mapping.memory.size();
  const DeviceAddress begin = std::max(address, mapping.address);
  const DeviceAddress end = std::min(address + size, mapping_end);
  if (begin < end) {
    access.memory = mapping.memory.subspan(begin - mapping.address, end - begin);
    access.offset = begin - address;
  }
  const bool inside = write ? access.memory.size() == size
                            : address >= RoundDown(mapping.address, kLineBytes) &&
                                  address + size <= RoundUp(mapping_end, kLineBytes);
  access.outcome = inside ? Outcome::kOk : Outcome::kOutsideBuffer;
  return access;
}

Iommu::Access Iommu::Read(DeviceAddress address, std::span<std::byte> data) const {
  const Access access = Translate(address, data.size(), /*write=*/false);
  if (access.memory.size() != data.size()) {
    std::fill(data.begin(), data.end(), kFiller);
  }
  std::copy(access.memory.begin(), access.memory.end(), data.subspan(access.offset).begin());
  return access;
}

Iommu::Access Iommu::Write(DeviceAddress address, std::span<const std::byte> data,
                           std::span<const unsigned char> enables) const {
  Access access = Translate(address, data.size(), /*write=*/true);
  if (enables.empty()) {
    CopyAscending(access.memory, data.data() + access.offset);
    return access;
  }
  if (access.refused()) {
    return access;
  }
  access.outcome = Outcome::kOk;
  for (std::size_t byte = 0; byte < data.size(); ++byte) {
    if (enables[byte] == 0) {
      continue;
    }
    if (byte >= access.offset && byte - access.offset < access.memory.size()) {
      StoreByte(&access.memory[byte - access.offset], data[byte]);
    } else {
      access.outcome = Outcome::kOutsideBuffer;
    }
  }
  return access;
}

}  // namespace skerry::sim
