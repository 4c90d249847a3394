#pragma once

#include <cstdint>

namespace skerry::sim {

// SplitMix64. Unlike the standard distributions, it draws the same values with every library, and
// any draw can be computed without the ones before it.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : seed_(seed) {}

  // The draw at one place in the sequence, whatever has been drawn.
  constexpr std::uint64_t At(std::uint64_t place) const {
    std::uint64_t bits = seed_ + (place + 1) * 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D0'49BB'1331'11EB;
    return bits ^ (bits >> 31);
  }

  constexpr std::uint64_t Next() { return At(drawn_++); }
  constexpr std::uint64_t Below(std::uint64_t limit) { return Next() % limit; }
  constexpr bool Chance(double probability) {
    return static_cast<double>(Next() >> 11) * 0x1p-53 < probability;
  }

 private:
  std::uint64_t seed_;
  std::uint64_t drawn_ = 0;
};

}  // namespace skerry::sim
