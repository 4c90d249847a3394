#include "sim/host/memory_port.h"

#include <algorithm>
#include <span>

#include "sim/base/transport.h"

namespace skerry::sim {
namespace {

using Outcome = DmaEvent::Outcome;

std::span<const unsigned char> EnablesOf(const tlm::tlm_generic_payload& payload) {
  return {payload.get_byte_enable_ptr(), payload.get_byte_enable_length()};
}

}  // namespace

Iommu::Access MemoryPort::Read(const tlm::tlm_generic_payload& payload) {
  const DeviceAddress address = payload.get_address();
  const std::span<std::byte> data = DataOf(payload);
  Iommu::Access access = iommu_.Translate(address, data.size(), /*write=*/false);
  if (access.foreign == nullptr) {
    return Iommu::Load(access, data);
  }
  const BurstExtension& burst = BurstOf(payload);
  if (burst.opens_burst || address < read_.address ||
      address + data.size() > read_.address + read_.size) {
    read_.address = address;
    read_.size = std::clamp(burst.bytes_left, data.size(), read_.data.size());
    read_.failed = iommu_.Read(address, std::span(read_.data).first(read_.size)).refused();
  }
  std::ranges::copy(std::span(read_.data).subspan(address - read_.address, data.size()),
                    data.begin());
  access.outcome = read_.failed ? Outcome::kUnreachable : access.outcome;
  return access;
}

Iommu::Access MemoryPort::AnswerWrite(const tlm::tlm_generic_payload& payload) {
  Iommu::Access access =
      iommu_.TranslateWrite(payload.get_address(), payload.get_data_length(), EnablesOf(payload));
  const BurstExtension& burst = BurstOf(payload);
  WriteBurst& gathered = writes_.at(burst.axi_id);
  if (burst.opens_burst) {
    gathered.size = 0;
  }
  if (access.foreign == nullptr) {
    landings_.Push() = {&payload, std::nullopt};
    return access;
  }
  Gather(payload, gathered);
  if (burst.ends_burst && !Flush(gathered)) {
    access.outcome = Outcome::kUnreachable;
  }
  landings_.Push() = {&payload, access};
  return access;
}

Iommu::Access MemoryPort::LandWrite() {
  const Iommu::Access access = Store(landings_.front());
  landings_.Pop();
  return access;
}

void MemoryPort::Gather(const tlm::tlm_generic_payload& payload, WriteBurst& burst) {
  if (burst.size == 0) {
    burst.address = payload.get_address();
  }
  const std::span<const std::byte> data = DataOf(payload);
  const std::size_t offset = payload.get_address() - burst.address;
  const std::span enables = std::span(burst.enables).subspan(offset, data.size());
  std::ranges::fill(std::span(burst.enables).subspan(burst.size, offset - burst.size), 0);
  if (EnablesOf(payload).empty()) {
    std::ranges::fill(enables, TLM_BYTE_ENABLED);
  } else {
    std::ranges::copy(EnablesOf(payload), enables.begin());
  }
  std::ranges::copy(data, &burst.data[offset]);
  burst.size = offset + data.size();
}

// The answer depends on the store, so this one cannot wait for its time. Nor may it overtake.
bool MemoryPort::Flush(const WriteBurst& burst) {
  for (std::size_t earlier = 0; earlier < landings_.size(); ++earlier) {
    Store(landings_[earlier]);
  }
  return !iommu_
              .Write(burst.address, std::span(burst.data).first(burst.size),
                     std::span(burst.enables).first(burst.size))
              .refused();
}

const Iommu::Access& MemoryPort::Store(Landing& landing) const {
  if (!landing.stored) {
    const tlm::tlm_generic_payload& payload = *landing.payload;
    landing.stored = iommu_.Write(payload.get_address(), DataOf(payload), EnablesOf(payload));
  }
  return *landing.stored;
}

}  // namespace skerry::sim
