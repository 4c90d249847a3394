#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "sim/base/picos.h"

// What a switch reads and writes in a frame. No frame is too short for these functions.
namespace skerry::sim {

inline constexpr int kPriorities = 8;

struct EthernetHeader {
  // None if the frame ends inside it.
  static std::optional<EthernetHeader> Of(std::span<const std::byte> frame);

  bool from_group() const { return (source >> 40 & 1) != 0; }
  // 01:80:c2:00:00:00 to 0f are for the neighbour on the link, as pause frames are.
  bool to_neighbour() const { return destination >> 4 == 0x0180'C200'000; }

  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  std::uint64_t vlan = 0;
};

// The top three bits of its DSCP. What is not IP has its VLAN tag's priority, or 0.
int PriorityOf(std::span<const std::byte> frame);

// Of its IP addresses, protocol, and TCP or UDP ports; without IP, of its MAC addresses.
std::uint64_t FlowHash(std::span<const std::byte> frame, std::uint64_t salt);

enum class Ecn : std::uint8_t { kIncapable, kCapable, kMarked };

Ecn EcnOf(std::span<const std::byte> frame);
// Changes only a kCapable frame. Its IPv4 checksum stays as right or as wrong as it was.
void MarkCongested(std::span<std::byte> frame);

// A frame of priority flow control (802.1Qbb).
struct PauseFrame {
  static constexpr std::uint16_t kLongest = 0xFFFF;

  // None for any other frame.
  static std::optional<PauseFrame> Of(std::span<const std::byte> frame);
  // A quantum is the time of 512 bits.
  static Picos TimeOf(std::uint16_t count, double gbps) {
    return WireTime(std::size_t{64} * count, gbps);
  }

  std::array<std::byte, kMinFrameBytes> Bytes(std::uint64_t source_mac) const;

  // For each priority that it speaks of, how long that is to wait. Zero ends a pause.
  std::array<std::optional<std::uint16_t>, kPriorities> quanta{};
};

}  // namespace skerry::sim
