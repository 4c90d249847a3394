#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "driver/result.h"

namespace skerry {

// An address as the device's DMA sees it.
using DeviceAddress = std::uint64_t;

// A moment on a bus's monotonic clock, counted from an arbitrary start.
using BusTime = std::chrono::nanoseconds;

enum class DmaAccess { kReadOnly, kReadWrite };

// What a program calls a work request, which no descriptor says.
struct WorkNote {
  enum class Queue : std::uint8_t { kSend, kReceive, kSharedReceive };

  Queue queue = Queue::kSend;
  std::uint16_t index = 0;   // As the request's completion will give it.
  std::uint32_t target = 0;  // As in the queue's doorbell.
  std::uint64_t id = 0;
};

// The whole seam between the driver and one device. Every call is thread-safe.
//
// A simulated bus lets time pass only inside ReadRegister, WaitForInterrupt and Pause, so a loop
// that waits for the device must call one of them.
class Bus {
 public:
  // What a register reads as when the device does not answer, as on PCIe.
  static constexpr std::uint32_t kNoAnswer = 0xFFFF'FFFF;

  Bus() = default;
  Bus(const Bus&) = delete;
  Bus& operator=(const Bus&) = delete;
  virtual ~Bus() = default;

  // Waits for the answer, which follows every earlier write. `offset` is in bytes.
  virtual std::uint32_t ReadRegister(std::uint32_t offset) = 0;

  // Posted: returns before the write arrives. Writes arrive in order. Allocates nothing.
  virtual void WriteRegister(std::uint32_t offset, std::uint32_t value) = 0;

  // Lets the device reach `memory`, which is any non-empty buffer of this process and must outlive
  // the mapping. The mapping is contiguous, and its address has the buffer's offset within a 4 KiB
  // page. Buffers may overlap; each gets addresses of its own.
  virtual Result<DeviceAddress> MapDma(std::span<const std::byte> memory, DmaAccess access) = 0;

  // The same for a part of a dmabuf, whose descriptor may be closed afterwards. A bus that cannot
  // map one says why, with kUnsupported.
  virtual Result<DeviceAddress> MapDmabuf(int /*descriptor*/, std::uint64_t /*offset*/,
                                          std::uint64_t /*length*/, DmaAccess /*access*/) {
    return Error(ErrorCode::kUnsupported, "this device's bus cannot map a dmabuf");
  }

  // Ends the mapping that MapDma or MapDmabuf returned as `address`. Later DMA to it faults.
  virtual Result<void> UnmapDma(DeviceAddress address) = 0;

  virtual BusTime Now() = 0;

  // True as soon as the interrupt line is high, and false at the deadline. The line is a level: it
  // stays high until the write that clears its cause has arrived. A bus that cannot see the line
  // returns true at intervals, so that the caller looks for itself.
  virtual bool WaitForInterrupt(BusTime deadline) = 0;

  // The pause between two polls of DMA memory. Returns true once that memory may have changed
  // since this thread's last Pause, and false at the deadline. It may return true for no reason.
  virtual bool Pause(BusTime deadline) = 0;

  // For tools that watch a bus, and never for the device. If the bus wants notes, which must not
  // change, it gets one for each request that a program posts, before the doorbell.
  virtual bool wants_notes() const { return false; }
  virtual void Note(const WorkNote& /*note*/) {}

  // Where this process can store to a register, or null if only WriteRegister reaches it.
  virtual volatile std::uint32_t* RegisterAddress(std::uint32_t /*offset*/) { return nullptr; }

  // Whether the port's MAC has a link now. A bus that cannot tell says yes.
  virtual bool LinkIsUp() { return true; }

  // Expires with the bus, whose end is also the end of all its DMA.
  std::weak_ptr<const void> lifetime() const { return lifetime_; }

 private:
  std::shared_ptr<const void> lifetime_ = std::make_shared<char>();
};

}  // namespace skerry
