#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "driver/bus.h"
#include "driver/exported_queues.h"
#include "hw/abi/abi.h"

namespace skerry::internal {

// What was written to a ring, or read from one, is done before the next doorbell says so.
inline void RingBeforeDoorbellBarrier() { std::atomic_thread_fence(std::memory_order_release); }

// One page of doorbells. With the rings, it is all of the device that the data path touches. Every
// call is thread-safe and allocates nothing.
class DoorbellPort {
 public:
  DoorbellPort() = default;
  DoorbellPort(const DoorbellPort&) = delete;
  DoorbellPort& operator=(const DoorbellPort&) = delete;
  virtual ~DoorbellPort() = default;

  // `word` is an abi::DoorbellWord, or part of a pushed unit. Doorbells arrive in order.
  virtual void Ring(abi::Doorbell kind, std::uint32_t word) = 0;
  // As in Bus.
  virtual BusTime Now() = 0;
  virtual bool Pause(BusTime deadline) = 0;
  // Whether the device is known to be gone for good. Every post asks.
  virtual bool failed() const = 0;
  // As in Bus.
  virtual bool wants_notes() const = 0;
  virtual void Note(const WorkNote& note) = 0;
  // As in Device.
  virtual bool relayed() const { return false; }
  // Null unless a store to it is all that Ring does.
  virtual volatile std::uint32_t* AddressOf(abi::Doorbell /*kind*/) { return nullptr; }
};

// A view of a port, which its control plane keeps alive.
class Doorbells {
 public:
  explicit Doorbells(DoorbellPort& port) : port_(&port), wants_notes_(port.wants_notes()) {}

  void Ring(abi::Doorbell kind, std::uint32_t target, std::uint32_t index) const {
    port_->Ring(kind, abi::DoorbellWord().set_target(target).set_index(index).words[0]);
  }

  // Comes before the send doorbell of the same target and index.
  void Push(std::uint32_t target, std::uint32_t index, const std::byte* unit) const {
    Ring(abi::Doorbell::kPushBegin, target, index);
    for (std::size_t offset = 0; offset < abi::kUnitBytes; offset += sizeof(std::uint32_t)) {
      std::uint32_t word = 0;
      std::memcpy(&word, unit + offset, sizeof(word));
      port_->Ring(abi::Doorbell::kPushWord, word);
    }
  }

  ExportedDoorbell Export(abi::Doorbell kind, std::uint32_t target) const {
    const unsigned bits =
        kind == abi::Doorbell::kCqConsumed ? abi::kCqIndexBits : abi::kRingIndexBits;
    return {.address = port_->AddressOf(kind),
            .word = abi::DoorbellWord().set_target(target).words[0],
            .index_mask = (1U << bits) - 1,
            .kind = static_cast<std::uint32_t>(kind),
            .port = port_};
  }

  void Note(WorkNote::Queue queue, std::uint32_t target, std::uint16_t index,
            std::uint64_t id) const {
    if (wants_notes_) [[unlikely]] {
      port_->Note({.queue = queue, .index = index, .target = target, .id = id});
    }
  }

  BusTime Now() const { return port_->Now(); }
  bool Pause(BusTime deadline) const { return port_->Pause(deadline); }
  bool failed() const { return port_->failed(); }
  bool relayed() const { return port_->relayed(); }

 private:
  DoorbellPort* port_;
  bool wants_notes_;
};

}  // namespace skerry::internal
