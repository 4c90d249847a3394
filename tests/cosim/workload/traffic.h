// What the two kinds of random traffic share.

#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "tests/support/side.h"

namespace skerry::cosim {

struct WorkloadOptions {
  int queue_pairs = 16;  // Of ReliableTraffic. MessageTraffic has half as many.
  int requests = 60;     // From each end of each.
  std::uint32_t timeout = 5;
  std::size_t longest = 20'000;
};

struct Piece {
  std::size_t offset;
  std::size_t length;
};

// The guard bytes before each piece of a scatter list.
inline constexpr std::size_t kWidestGap = 70;
inline constexpr std::size_t kAllGaps = 16 * kWidestGap;

// Up to `most_pieces` that hold `length` bytes, within length + kAllGaps from `start` on.
std::vector<Piece> Scatter(Random& random, std::size_t start, std::size_t length,
                           std::size_t most_pieces);
std::vector<Sge> SgesOf(const MemoryRegion& region, const std::vector<Piece>& pieces);

// Mostly short, or near a multiple of the MTU.
std::size_t RandomLength(Random& random, Mtu mtu, std::size_t longest);
// A start for a counter that is often about to wrap.
std::uint32_t JustBelow(Random& random, std::uint32_t wrap);
// For the two ends of a connection, which suit each other.
std::array<SideOptions, 2> RandomOptions(Nic& nic, const WorkloadOptions& options,
                                         std::uint32_t depth);
// The NICs of a connection's ends. Every fifth stays inside one.
std::array<Nic*, 2> NicsOf(int connection, Nic& one, Nic& other);
void ConnectBoth(Side& one, Side& other);

// Whether a frame may arrive twice, or behind one that left later.
bool IsDisorderly(const sim::LinkFaults& faults);

template <typename... Parts>
[[noreturn]] void Fail(Side& side, const Parts&... parts) {
  std::ostringstream message;
  message << side.options().service << " QP 0x" << std::hex << Raw(side.qp().number()) << std::dec
          << " of NIC " << side.nic().index() << ", MTU " << Raw(side.options().mtu) << ": ";
  (message << ... << parts);
  throw std::runtime_error(message.str());
}

}  // namespace skerry::cosim
