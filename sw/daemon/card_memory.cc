#include "sw/daemon/card_memory.h"

#include <fcntl.h>

#include "driver/remote/card_calls.h"
#include "hw/abi/abi.h"

namespace skerry::daemon {

namespace call = remote::card_call;

CardMemory::~CardMemory() {
  Retire(reserved_);
  Retire(offered_);
  if (!retired_.empty()) {
    heir_(std::move(retired_));
  }
}

void CardMemory::Serve(Request& request, std::uint32_t doorbell_page) {
  Retire(offered_);
  for (const DeviceAddress address : std::exchange(retired_, {})) {
    (void)bus_.dma().Unmap(address);
  }
  offered_ = std::exchange(reserved_, std::nullopt);

  request.On(call::kOpen, [&] { return ShareCard(request, doorbell_page); });
  request.On(call::kReserve,
             [this](std::uint64_t pointer, std::uint64_t length) -> Result<DeviceAddress> {
               SKERRY_ASSIGN_OR_RETURN(const auto address, bus_.dma().Reserve(pointer, length));
               reserved_ = {pointer, length, address};
               return address;
             });
}

Result<std::optional<std::uint64_t>> CardMemory::ShareCard(Request& request,
                                                           std::uint32_t doorbell_page) {
  const vfio::BusSettings& settings = bus_.settings();
  SKERRY_ASSIGN_OR_RETURN(const std::uint64_t bar, vfio::BarOffset(bus_.device_fd(), settings.bar));
  std::vector<remote::Descriptor> files;
  for (const int file : {bus_.container_fd(), bus_.device_fd()}) {
    if (!files.emplace_back(fcntl(file, F_DUPFD_CLOEXEC, 0))) {
      return remote::SystemError("share the card");
    }
  }
  request.files() = std::move(files);
  return bar + settings.offset + std::uint64_t{doorbell_page} * abi::kPageBytes;
}

// A client that has not mapped what it says only makes the IOMMU refuse its own transfers.
Result<DeviceAddress> CardMemory::MapRegion(std::uint64_t pointer, std::uint64_t length,
                                            DmaAccess /*access*/) {
  if (!offered_ || offered_->pointer != pointer || offered_->length != length) {
    return Error(ErrorCode::kInvalidArgument, "memory: the client has not pinned it");
  }
  const DeviceAddress address = offered_->address;
  offered_.reset();
  lengths_[address] = length;
  return address;
}

Result<void> CardMemory::UnmapRegion(DeviceAddress address) {
  retired_.push_back(address);
  return vfio::UnmapAt(bus_.container_fd(), address, lengths_.extract(address).mapped());
}

void CardMemory::Retire(std::optional<Reservation>& unused) {
  if (unused) {
    retired_.push_back(unused->address);
    (void)vfio::UnmapAt(bus_.container_fd(), unused->address, unused->length);
    unused.reset();
  }
}

}  // namespace skerry::daemon
