#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "driver/bus.h"
#include "sim/options.h"

namespace skerry::sim {

// An Ethernet frame as it leaves its sender: padded to 60 bytes, without an FCS.
struct Frame {
  static constexpr int kInjected = -1;
  static constexpr int kSwitch = -2;  // A pause frame, the only kind that a switch makes.

  int sender = kInjected;              // A NIC's index, nics + an outside port's, or one of those.
  Time time{};                         // When its last bit left.
  std::span<const std::byte> bytes{};  // Valid only during the callback.
  int switch_port = 0;                 // Of kSwitch: the sender's in Statistics::switch_ports.
};

// What became of a frame at a switch's output port.
struct QueueEvent {
  enum class Kind { kQueued, kDropped, kSent };  // kSent comes with its last bit.

  Kind kind = Kind::kQueued;
  int port = 0;  // As in Statistics::switch_ports: port n leads to NIC n.
  int priority = 0;
  Time time{};
  std::size_t queued_bytes = 0;        // At the port afterwards, of all priorities.
  bool marked = false;                 // Of kSent: by this port.
  Time waited{0};                      // Of kSent: from kQueued until its first bit left.
  std::span<const std::byte> bytes{};  // Valid only during the callback.
};

// What the link does to one frame.
struct Fate {
  bool lost = false;
  std::optional<std::size_t> flipped_bit{};  // Bit n % 8 of byte n / 8; n wraps at the frame's end.
  bool bad_fcs = false;                      // The receiving MAC flags the frame.
  int duplicates = 0;
  Time delay{0};
  bool keeps_order = false;  // Later frames queue behind a delayed one instead of overtaking it.

  bool corrupted() const { return flipped_bit || bad_fcs; }
};

// One PCIe transaction, as it reaches host memory. A read covers whole 64-byte lines; a write spans
// its first to its last strobed byte.
struct DmaEvent {
  enum class Outcome {
    kOk,
    kUnmapped,  // The IOMMU refused it, and the NIC got an AXI error.
    kReadOnly,  // The same, for a write to a read-only mapping.
    // A written byte or a whole read line lies in a mapped page but outside the mapped buffer. An
    // IOMMU would not notice, so the NIC is not told. That memory is left alone.
    kOutsideBuffer,
    // ForeignMemory failed, and the NIC got an AXI error. Of a write, only the last transaction of
    // the burst says so.
    kUnreachable,
  };

  int nic = 0;
  Time time{};
  bool write = false;
  DeviceAddress address = 0;
  std::size_t size = 0;
  // The bytes of this process that lie under it, if any.
  std::span<const std::byte> memory{};
  Outcome outcome = Outcome::kOk;
};

// Callbacks run inside the simulation. They may read the time, inject frames and change faults, but
// must not call anything that lets time pass.
using FrameScript = std::function<void(const Frame&, Fate&)>;
using FrameObserver = std::function<void(const Frame&, const Fate&)>;
using OutsideListener = std::function<void(int port, std::span<const std::byte> frame)>;
using QueueObserver = std::function<void(const QueueEvent&)>;
using DmaObserver = std::function<void(const DmaEvent&)>;

}  // namespace skerry::sim
