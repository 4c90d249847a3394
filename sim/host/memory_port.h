#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <tlm>

#include "driver/bus.h"
#include "sim/base/ring.h"
#include "sim/host/iommu.h"

namespace skerry::sim {

// Carries out DMA transactions behind an IOMMU. A call to foreign memory is dear, so there the
// pieces of a burst are read with its first and written with its last.
class MemoryPort {
 public:
  explicit MemoryPort(const Iommu& iommu) : iommu_(iommu) {}

  // The pieces of a burst must follow each other with nothing in between.
  Iommu::Access Read(const tlm::tlm_generic_payload& payload);

  // A write is answered shortly before it lands, and writes land in the order of their answers.
  Iommu::Access AnswerWrite(const tlm::tlm_generic_payload& payload);
  Iommu::Access LandWrite();

 private:
  using Page = std::array<std::byte, Iommu::kPageBytes>;

  struct ReadBurst {
    DeviceAddress address = 0;
    std::size_t size = 0;
    bool failed = false;
    Page data{};
  };

  struct WriteBurst {
    DeviceAddress address = 0;
    std::size_t size = 0;
    Page data{};
    std::array<unsigned char, Iommu::kPageBytes> enables{};
  };

  struct Landing {
    const tlm::tlm_generic_payload* payload = nullptr;
    std::optional<Iommu::Access> stored;
  };

  static void Gather(const tlm::tlm_generic_payload& payload, WriteBurst& burst);
  bool Flush(const WriteBurst& burst);
  const Iommu::Access& Store(Landing& landing) const;

  const Iommu& iommu_;
  ReadBurst read_;
  std::array<WriteBurst, 8> writes_;  // By AXI ID.
  Ring<Landing> landings_;
};

}  // namespace skerry::sim
