#include "tests/support/random.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace skerry::cosim {

std::uint64_t SeedFromEnvironment() {
  const char* variable = std::getenv("SKERRY_SEED");
  const std::string text = variable != nullptr ? variable : "1";
  const char* const end = text.data() + text.size();
  std::uint64_t seed = 0;
  const auto parsed = std::from_chars(text.data(), end, seed);
  if (parsed.ec != std::errc() || parsed.ptr != end) {
    throw std::invalid_argument("SKERRY_SEED is '" + text + "', not a number");
  }
  return seed;
}

bool IsLongRun() { return std::getenv("SKERRY_LONG") != nullptr; }

// SplitMix64.
std::uint64_t Random::Next() {
  std::uint64_t mixed = state_ += 0x9E37'79B9'7F4A'7C15;
  mixed = (mixed ^ (mixed >> 30)) * 0xBF58'476D'1CE4'E5B9;
  mixed = (mixed ^ (mixed >> 27)) * 0x94D0'49BB'1331'11EB;
  return mixed ^ (mixed >> 31);
}

std::uint64_t Random::Between(std::uint64_t least, std::uint64_t most) {
  const std::uint64_t choices = most - least + 1;
  return choices == 0 ? Next() : least + Next() % choices;
}

void Random::Fill(std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(Next());
  }
}

std::vector<std::byte> Random::Bytes(std::size_t size) {
  std::vector<std::byte> bytes(size);
  Fill(bytes);
  return bytes;
}

std::vector<std::size_t> Random::Split(std::size_t total, std::size_t pieces) {
  std::vector<std::size_t> lengths(pieces);
  for (std::size_t i = 0; i + 1 < pieces; ++i) {
    const std::size_t most = Pick<std::size_t>({0, 3, 70, total / 2, total / 2});
    lengths[i] = Between(0, std::min(most, total));
    total -= lengths[i];
  }
  lengths.back() = total;
  for (std::size_t i = 1; i < pieces; ++i) {
    std::swap(lengths[i], lengths[Between(0, i)]);
  }
  return lengths;
}

}  // namespace skerry::cosim
