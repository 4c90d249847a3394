#pragma once

#include <cstdint>

// What the driver uses of AMD's OpenNIC shell. Offsets are from the start of its BAR.
namespace skerry::vfio::opennic {

inline constexpr std::uint16_t kVendor = 0x10EE;
inline constexpr std::uint16_t kDevice = 0x903F;  // Of function 0, on 16 lanes.
inline constexpr std::uint32_t kBar = 2;
inline constexpr std::uint32_t kBarBytes = 0x40'0000;
inline constexpr std::uint32_t kUserBox = 0x10'0000;  // The one at 250 MHz.
// The bridge to host memory passes addresses below this on unchanged.
inline constexpr std::uint64_t kBridgeBytes = std::uint64_t{1} << 39;

// Writing a bit resets a part of the shell. The same bit of the status is low until that is done.
inline constexpr std::uint32_t kShellReset = 0x0C;
inline constexpr std::uint32_t kShellStatus = 0x10;
constexpr std::uint32_t MacResetBit(std::uint32_t port) { return 0x10U << (4 * port); }

// Each port has a 100G MAC (CMAC). The offsets below are from its base.
inline constexpr std::uint32_t kPorts = 2;
constexpr std::uint32_t MacBase(std::uint32_t port) { return 0x8000 + 0x4000 * port; }

inline constexpr std::uint32_t kMacTxConfig = 0x00C;
inline constexpr std::uint32_t kMacRxConfig = 0x014;
inline constexpr std::uint32_t kMacEnable = 0x1;  // In both.

inline constexpr std::uint32_t kMacVersion = 0x024;
inline constexpr std::uint32_t kKnownMacVersion = 0x301;

// It holds a loss of the link until it is read, so the second read tells of the present.
inline constexpr std::uint32_t kMacRxStatus = 0x204;
inline constexpr std::uint32_t kMacRxUp = 0x3;  // Receiving, with its lanes aligned.

// Reed-Solomon forward error correction.
inline constexpr std::uint32_t kMacFecCorrection = 0x1000;
inline constexpr std::uint32_t kMacFecCorrectAndIndicate = 0x7;
inline constexpr std::uint32_t kMacFecEnable = 0x107C;
inline constexpr std::uint32_t kMacFecBothWays = 0x3;

}  // namespace skerry::vfio::opennic
