#include "driver/remote/card_access.h"

#include <unistd.h>

#include <chrono>
#include <utility>
#include <vector>

#include "driver/remote/card_calls.h"
#include "driver/vfio/dma_space.h"
#include "driver/vfio/vfio_bus.h"

namespace skerry::remote {

Result<std::unique_ptr<CardAccess>> CardAccess::Open(Connection& connection,
                                                     const internal::DoorbellPort& daemon) {
  SKERRY_ASSIGN_OR_RETURN(const auto offset, connection.Ask(card_call::kOpen));
  if (!offset) {
    return nullptr;
  }
  std::vector<Descriptor> files = connection.TakeDescriptors();
  if (files.size() != 2) {
    return NoRoomForDescriptors();
  }
  // The host's pages may be larger than the device's.
  const std::size_t lead = *offset % static_cast<std::size_t>(getpagesize());
  SKERRY_ASSIGN_OR_RETURN(
      auto pages, UninheritedMemory::MapPart(files[1], *offset - lead, lead + abi::kPageBytes));
  return std::make_unique<CardAccess>(daemon, std::move(files[0]), std::move(pages), lead);
}

CardAccess::CardAccess(const internal::DoorbellPort& daemon, Descriptor container,
                       UninheritedMemory pages, std::size_t doorbell_offset)
    : daemon_(daemon),
      opener_(getpid()),
      container_(std::move(container)),
      pages_(std::move(pages)),
      doorbells_(vfio::Window::Over(&pages_.bytes()[doorbell_offset])) {}

void CardAccess::Ring(abi::Doorbell kind, std::uint32_t word) {
  // The page may be another client's by now.
  if (!failed()) {
    doorbells_.Write(sizeof word * static_cast<std::uint32_t>(kind), word);
  }
}

volatile std::uint32_t* CardAccess::AddressOf(abi::Doorbell kind) {
  return doorbells_.AddressOf(sizeof(std::uint32_t) * static_cast<std::uint32_t>(kind));
}

BusTime CardAccess::Now() { return std::chrono::steady_clock::now().time_since_epoch(); }

bool CardAccess::Pause(BusTime deadline) { return !failed() && vfio::SpinThenNap(deadline); }

// Writes are posted, and the daemon's come from another processor. A read passes no write.
void CardAccess::FlushDoorbells() const { (void)doorbells_.Read(0); }

Result<std::uint32_t> CardAccess::WithPinned(Connection& connection,
                                             const internal::KeyRequest& region,
                                             const std::function<Result<std::uint32_t>()>& enter) {
  Pin pin{.length = region.length};
  if (pin.length != 0) {
    SKERRY_ASSIGN_OR_RETURN(pin.address,
                            connection.Ask(card_call::kReserve, region.pointer, region.length));
    SKERRY_RETURN_IF_ERROR(
        vfio::MapAt(container_->get(), pin.address, region.pointer, region.length,
                    region.local_write ? DmaAccess::kReadWrite : DmaAccess::kReadOnly));
  }
  Result<std::uint32_t> key = enter();
  const std::lock_guard lock(mutex_);
  if (key && !abandoned_) {
    pins_[*key] = pin;
    return key;
  }
  Unpin(pin);
  return key ? DaemonGone() : key;
}

void CardAccess::Forget(std::uint32_t key, bool daemon_has_unmapped) {
  const std::lock_guard lock(mutex_);
  if (const auto pin = pins_.extract(key); pin && !daemon_has_unmapped) {
    Unpin(pin.mapped());
  }
}

void CardAccess::Abandon() {
  // A forked child holds nothing of the card, and a thread that it lacks may hold the lock.
  if (getpid() != opener_) {
    return;
  }
  const std::lock_guard lock(mutex_);
  if (std::exchange(abandoned_, true)) {
    return;
  }
  for (const auto& [key, pin] : std::exchange(pins_, {})) {
    Unpin(pin);
  }
  pages_.Blank();
}

// It fails once the container has lost its card, and then nothing is mapped any more.
void CardAccess::Unpin(const Pin& pin) const {
  if (pin.length != 0) {
    (void)vfio::UnmapAt(container_->get(), pin.address, pin.length);
  }
}

}  // namespace skerry::remote
