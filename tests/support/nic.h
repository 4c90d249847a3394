#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "driver/device.h"
#include "driver/memory.h"
#include "sim/fabric.h"
#include "tests/support/random.h"
#include "tests/support/tapped_bus.h"

namespace skerry::cosim {

using namespace std::chrono_literals;
using sim::Time;

// How long a wait lasts, in simulated time, unless a test says otherwise.
inline constexpr Time kPatience = 600us;

// What memory holds until something lands in it.
inline constexpr std::byte kPoison{0xEE};

inline constexpr MemoryOptions kOpenToPeer{.remote_write = true, .remote_read = true};
inline constexpr MemoryOptions kEveryRight{
    .remote_write = true, .remote_read = true, .remote_atomic = true, .bindable = true};

// One NIC of a fabric, opened through the driver without address resolution, so that every frame,
// queue and count is the test's own. Failures throw, and so end the test.
class Nic {
 public:
  Nic(sim::Fabric& fabric, int index, Random& random);
  Nic(const Nic&) = delete;
  Nic& operator=(const Nic&) = delete;

  int index() const { return index_; }
  sim::Fabric& fabric() { return fabric_; }
  Random& random() { return random_; }
  TappedBus& bus() { return bus_; }
  Device& device() { return device_; }
  ProtectionDomain& domain() { return domain_; }

  // Poisoned memory. Its virtual address is the same in every run, is aligned differently from the
  // memory itself, and passes a multiple of 4 GiB. For atomics, the two agree modulo 8.
  MemoryRegion Allocate(std::size_t size, MemoryOptions options = kOpenToPeer);
  MemoryRegion Allocate(ProtectionDomain& domain, std::size_t size,
                        MemoryOptions options = kOpenToPeer);

  std::uint64_t Count(std::string_view counter);
  // Lets the fabric settle, and takes every event.
  std::vector<Event> TakeEvents();
  // Runs until nothing moves in the whole fabric. Timers may still be running.
  void Settle();

 private:
  sim::Fabric& fabric_;
  int index_;
  Random& random_;
  TappedBus bus_;
  Device device_;
  ProtectionDomain domain_;
  std::uint64_t next_address_ = 0x7F00'FFFF'EFFD;
};

}  // namespace skerry::cosim
