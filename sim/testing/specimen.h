#pragma once

#include <cstdint>
#include <utility>

#include "driver/bus.h"
#include "sim/options.h"

// Working specimen_nic.sv.
namespace skerry::sim::specimen {

inline constexpr std::uint32_t kScratch = 0x00;
inline constexpr std::uint32_t kInterrupt = 0x04;
inline constexpr std::uint32_t kSource = 0x08;
inline constexpr std::uint32_t kTarget = 0x10;
inline constexpr std::uint32_t kCopy = 0x18;
inline constexpr std::uint32_t kAlarm = 0x1C;
inline constexpr std::uint32_t kTrip = 0x20;

inline void StartCopy(Bus& bus, DeviceAddress source, DeviceAddress target) {
  for (const auto& [offset, address] : {std::pair{kSource, source}, {kTarget, target}}) {
    bus.WriteRegister(offset, static_cast<std::uint32_t>(address));
    bus.WriteRegister(offset + 4, static_cast<std::uint32_t>(address >> 32));
  }
  bus.WriteRegister(kCopy, 0);
}

inline void StartRally(Bus& bus, std::uint32_t hops, Time after) {
  bus.WriteRegister(kScratch, hops);
  bus.WriteRegister(kAlarm, static_cast<std::uint32_t>(after.count()));
}

}  // namespace skerry::sim::specimen
