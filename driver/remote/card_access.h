#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "driver/internal/control_plane.h"
#include "driver/remote/connection.h"
#include "driver/remote/inheritance.h"
#include "driver/vfio/pci_function.h"

namespace skerry::remote {

// What a client does to a daemon's card by itself: it rings its page of the BAR, and pins its
// regions. The calls that take the connection need it to themselves.
class CardAccess final : public internal::DoorbellPort {
 public:
  // Null if the device is no card. `daemon` tells of failure, and must outlive it.
  static Result<std::unique_ptr<CardAccess>> Open(Connection& connection,
                                                  const internal::DoorbellPort& daemon);

  CardAccess(const internal::DoorbellPort& daemon, Descriptor container, UninheritedMemory pages,
             std::size_t doorbell_offset);

  // Takes no lock, and makes no system call.
  void Ring(abi::Doorbell kind, std::uint32_t word) override;
  volatile std::uint32_t* AddressOf(abi::Doorbell kind) override;
  BusTime Now() override;
  bool Pause(BusTime deadline) override;
  bool failed() const override { return daemon_.failed(); }
  bool wants_notes() const override { return false; }
  void Note(const WorkNote& /*note*/) override {}

  // Returns once every earlier doorbell has arrived.
  void FlushDoorbells() const;

  // Pins the region, and then calls `enter`, which asks the daemon and gives the region's key.
  Result<std::uint32_t> WithPinned(Connection& connection, const internal::KeyRequest& region,
                                   const std::function<Result<std::uint32_t>()>& enter);
  // The daemon has been asked to destroy the region, and has not refused.
  void Forget(std::uint32_t key, bool daemon_has_unmapped);

  // For when the daemon is gone. Ends all DMA to this client's regions, and lets go of the card, so
  // that another daemon can have it.
  void Abandon();

 private:
  struct Pin {
    DeviceAddress address = 0;
    std::uint64_t length = 0;  // An empty region has no address.
  };

  void Unpin(const Pin& pin) const;

  const internal::DoorbellPort& daemon_;
  const pid_t opener_;
  const UninheritedSocket container_;
  UninheritedMemory pages_;
  const vfio::Window doorbells_;

  std::mutex mutex_;                   // Guards the rest.
  std::map<std::uint32_t, Pin> pins_;  // By key.
  bool abandoned_ = false;
};

}  // namespace skerry::remote
