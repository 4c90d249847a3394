#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <span>
#include <vector>

namespace skerry::cosim {

// SKERRY_SEED, or 1.
std::uint64_t SeedFromEnvironment();
// True under --config=long.
bool IsLongRun();

// The same seed gives the same draws with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t Next();
  // Both ends are included.
  std::uint64_t Between(std::uint64_t least, std::uint64_t most);
  bool OneIn(std::uint64_t odds) { return Next() % odds == 0; }
  void Fill(std::span<std::byte> bytes);
  std::vector<std::byte> Bytes(std::size_t size);
  // Lengths that add up to `total`, some of them zero.
  std::vector<std::size_t> Split(std::size_t total, std::size_t pieces);

  template <typename Range>
  auto Pick(const Range& choices) {
    return std::begin(choices)[Next() % std::size(choices)];
  }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Next() % choices.size()];
  }

 private:
  std::uint64_t state_;
};

}  // namespace skerry::cosim
