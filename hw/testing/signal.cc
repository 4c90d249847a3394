#include "hw/testing/signal.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace skerry::bench {

static_assert(std::endian::native == std::endian::little,
              "Signal views Verilator's words as bytes");

Signal Signal::Slice(int lsb, int width) const {
  if (lsb < 0 || width < 0 || lsb + width > width_) {
    throw std::out_of_range(
        fmt::format("bits [{}:{}] are outside a {}-bit signal", lsb + width - 1, lsb, width_));
  }
  Signal slice = *this;
  slice.lsb_ += lsb;
  slice.width_ = width;
  return slice;
}

Signal Signal::Lane(int index, int count) const {
  if (count <= 0 || width_ % count != 0) {
    throw std::out_of_range(fmt::format("{} bits do not make {} equal lanes", width_, count));
  }
  return Slice(index * (width_ / count), width_ / count);
}

std::uint64_t Signal::Read() const {
  std::array<std::uint8_t, sizeof(std::uint64_t)> bytes{};
  ReadBytes(bytes);
  return std::bit_cast<std::uint64_t>(bytes);
}

void Signal::Write(std::uint64_t value) const {
  WriteBytes(std::bit_cast<std::array<std::uint8_t, sizeof(value)>>(value));
}

void Signal::ReadBytes(std::span<std::uint8_t> bytes) const {
  std::ranges::fill(bytes, 0);
  const int shift = lsb_ % 8;
  for (std::size_t i = 0; static_cast<int>(8 * i) < width_; ++i) {
    const int count = std::min(8, width_ - static_cast<int>(8 * i));
    const std::uint8_t* from = bytes_ + lsb_ / 8 + i;
    const unsigned pair = from[0] | (shift + count > 8 ? from[1] << 8 : 0);
    const unsigned byte = (pair >> shift) & ((1U << count) - 1);
    if (i < bytes.size()) {
      bytes[i] = static_cast<std::uint8_t>(byte);
    } else if (byte != 0) {
      throw std::out_of_range(
          fmt::format("a {}-bit signal's value does not fit {} bytes", width_, bytes.size()));
    }
  }
}

void Signal::WriteBytes(std::span<const std::uint8_t> bytes) const {
  const int shift = lsb_ % 8;
  const std::size_t size = std::max<std::size_t>(bytes.size(), (width_ + 7) / 8);
  for (std::size_t i = 0; i < size; ++i) {
    const int count = std::clamp(width_ - static_cast<int>(8 * i), 0, 8);
    const unsigned byte = i < bytes.size() ? bytes[i] : 0;
    if (byte >> count != 0) {
      throw std::out_of_range(fmt::format("the value does not fit a {}-bit signal", width_));
    }
    if (count == 0) continue;
    const unsigned mask = ((1U << count) - 1) << shift;
    std::uint8_t* to = bytes_ + lsb_ / 8 + i;
    to[0] = static_cast<std::uint8_t>((to[0] & ~mask) | byte << shift);
    if (shift + count > 8) {
      to[1] = static_cast<std::uint8_t>((to[1] & ~(mask >> 8)) | byte >> (8 - shift));
    }
  }
}

void PrintHex(std::uint64_t value, std::ostream& out) { out << fmt::format("{:#x}", value); }

void PrintHex(std::span<const std::uint8_t> little_endian, std::ostream& out) {
  out << "0x";
  for (std::size_t i = little_endian.size(); i-- > 0;) {
    out << fmt::format("{:02x}", little_endian[i]);
  }
}

}  // namespace skerry::bench
