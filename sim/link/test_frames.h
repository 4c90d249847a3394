#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace skerry::sim {

inline constexpr std::uint64_t kAlice = 0x0200'0000'000A;
inline constexpr std::uint64_t kBob = 0x0200'0000'000B;
inline constexpr std::uint64_t kCarol = 0x0200'0000'000C;
inline constexpr std::uint64_t kBroadcast = 0xFFFF'FFFF'FFFF;
inline constexpr std::size_t kLetterBytes = 1226;  // 100 ns at 100 Gb/s.

// A UDP datagram for a switch to carry. Its lengths and checksums are zero.
struct Letter {
  std::uint64_t to = kBroadcast;
  std::uint64_t from = kAlice;
  std::optional<std::uint16_t> tag{};  // Priority and VLAN id.
  unsigned priority = 0;
  unsigned ecn = 0;
  std::uint16_t source_port = 0;
  std::size_t size = kLetterBytes;

  std::vector<std::byte> Bytes() const {
    std::vector<std::byte> bytes;
    const auto put = [&bytes](std::uint64_t value, int count) {
      while (count-- > 0) {
        bytes.push_back(static_cast<std::byte>(value >> 8 * count));
      }
    };
    put(to, 6);
    put(from, 6);
    if (tag) {
      put(0x8100'0000 | *tag, 4);
    }
    put(0x0800'4500 | priority << 5 | ecn, 4);
    put(0x4011, 8);
    put(0, 2);
    put(from, 4);
    put(to, 4);
    put(source_port, 2);
    bytes.resize(size);
    return bytes;
  }
};

}  // namespace skerry::sim
