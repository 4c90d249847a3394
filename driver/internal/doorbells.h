#pragma once

#include <atomic>
#include <cstdint>

#include "driver/bus.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

// What was written to a ring, or read from one, is done before the next doorbell says so.
inline void RingBeforeDoorbellBarrier() { std::atomic_thread_fence(std::memory_order_release); }

// One page of doorbells. With the rings, it is all of the device that the data path touches.
class Doorbells {
 public:
  Doorbells(Bus& bus, std::uint32_t page) : bus_(&bus), offset_(page * abi::kPageBytes) {}

  void Ring(abi::Doorbell kind, std::uint32_t target, std::uint32_t index) const {
    bus_->WriteRegister(offset_ + 4 * static_cast<std::uint32_t>(kind),
                        abi::DoorbellWord().set_target(target).set_index(index).words[0]);
  }

  BusTime Now() const { return bus_->Now(); }
  bool Pause(BusTime deadline) const { return bus_->Pause(deadline); }

 private:
  Bus* bus_;
  std::uint32_t offset_;
};

}  // namespace skerry::internal
